/* The FENCE option: when the tool waits for the device, so that a kernel's time is its own. */
#ifndef KP_FENCE_H
#define KP_FENCE_H

#include "libkpmpi/record/thread.h"

/* Cuda, HIP, HPX, SYCL and OpenACC return from a launch before the kernel has run. */
static inline bool kp_device_is_asynchronous(uint32_t device) {
  uint32_t backend = device >> 24;
  return __builtin_expect(backend > 1, 0) && backend <= 8 && (0x1acU >> backend & 1);
}

/* Kokkos's function that waits for every device. */
void kp_fence_provide(void (*fence)(uint32_t device));

/* Before a kernel or copy begins: decides whether it is fenced, notes how it is timed, and waits
 * for earlier work. */
void kp_fence_before(kp_thread *thread, kp_node *node, uint32_t device);

/* Waits for every device, without recording the fence. `thread` may be NULL. False if that could
 * deadlock, or Kokkos gave no way to. `inside` is the innermost node that is still running. */
bool kp_fence_now(kp_thread *thread, const kp_node *inside);

#endif
