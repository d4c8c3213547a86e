/* The latest samples of the main thread's code outside kernels and MPI calls. */
#ifndef KP_HOST_SAMPLES_H
#define KP_HOST_SAMPLES_H

#include "libkpmpi/record/samples.h"

enum { KP_MAX_HOST_STACKS = 4 };

typedef struct {
  uint32_t node;  /* its id */
  uint32_t stack; /* the id of its label */
  uint64_t ns;    /* 0 in an item that is not used */
} kp_host_stack;

/* The stacks that took longest in an interval of ticks. */
typedef struct {
  uint64_t since;
  uint64_t until;
  kp_host_stack items[KP_MAX_HOST_STACKS];
} kp_host_stacks;

static inline bool kp_host_stacks_are_of(const kp_host_stacks *stacks, uint64_t since,
                                         uint64_t until) {
  return stacks->since == since && stacks->until == until;
}

/* Remembers the sample if it is of host code. It returns true now and then, in time for the caller
 * to ask about intervals before their samples are forgotten. One thread at a time may call it. */
bool kp_host_samples_add(const kp_sample *sample);

/* On any thread, and async-signal-safe. */
kp_host_stacks kp_host_stacks_between(uint64_t since, uint64_t until);

#endif
