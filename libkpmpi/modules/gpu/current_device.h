/* Kokkos's fence selects each of its devices in turn, and leaves the last one selected. The program
 * did not ask for the tool's fences, so they must not change its device. */
#ifndef KP_GPU_CURRENT_DEVICE_H
#define KP_GPU_CURRENT_DEVICE_H

#include <stdint.h>

/* Finds the calls that it needs in the CUDA driver and in HIP, if those are loaded. */
void kp_current_device_prepare(void);

/* Calls the fence, and then selects the thread's device again. */
void kp_fence_keeping_device(void (*fence)(uint32_t device));

#endif
