/* Stands in for calls that reach the CUDA driver past the loader. A CUDA runtime that is linked
 * statically asks the driver's cuGetProcAddress for all its functions as it starts, and keeps them
 * in variables. */
#ifndef KP_GPU_DRIVER_POINTERS_H
#define KP_GPU_DRIVER_POINTERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "libkpmpi/rebind/stand_in.h"

/* A wrapper, with the further arguments for which cuGetProcAddress gives its target. */
typedef struct {
  kp_wrapper wrapper;
  int version;
  uint64_t flags;
} kp_driver_call;

enum { KP_MAX_DRIVER_CALLS = 8 };

/* Call it once. Gives the wrappers to the runtimes that have started, and to those that start
 * later. Returns whether the object that holds the address `code` has a runtime that has started,
 * and now has the first wrapper. */
bool kp_stand_in_for_driver(const kp_driver_call *calls, size_t count, const void *code);

#endif
