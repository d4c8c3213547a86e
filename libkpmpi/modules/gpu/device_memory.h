/* Follows the device memory that the process holds, Views or not, and keeps its peak in the rank's
 * row. Any thread may call it; it takes a lock. Blocks are never 0. */
#ifndef KP_GPU_DEVICE_MEMORY_H
#define KP_GPU_DEVICE_MEMORY_H

#include <stdint.h>

/* A block that is already held went away unannounced, with its context, and is replaced. */
void kp_device_memory_allocated(uint64_t block, uint64_t bytes);

/* A block that is not known is ignored. */
void kp_device_memory_freed(uint64_t block);

#endif
