/* The Views of a CUDA device, through the driver that the program has loaded. The device must be
 * idle and no stream may be capturing. For one thread at a time. */
#ifndef KP_CUDA_MEMORY_H
#define KP_CUDA_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "formats/base/error.h"

/* Finds the driver's functions. The others may be called once it has returned true. */
bool kp_cuda_memory_open(kp_error *error);

/* The bytes from `address` to the end of its allocation, or 0 if the driver does not say. */
uint64_t kp_cuda_bytes_from(uint64_t address);

bool kp_cuda_read(void *to, uint64_t from, size_t bytes, kp_error *error);

/* Looks on the device at `count` floating-point numbers of `size` bytes, which is far quicker than
 * reading them. False if one is not finite, and also if it cannot be done. */
bool kp_cuda_are_finite(uint64_t first, uint64_t count, unsigned size);

#endif
