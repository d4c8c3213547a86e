/* A device timer makes each launch dearer, which matters where launches follow each other closely.
 * In such a phase it times only random bursts of the short and frequent kernels, and their other
 * launches are counted and estimated. A kernel is timed in full whenever its error would otherwise
 * grow too large. */
#ifndef KP_GPU_THINNING_H
#define KP_GPU_THINNING_H

#include "libkpmpi/modules/gpu/timer.h"
#include "libkpmpi/record/node.h"

/* How a launch is timed. The values from KP_FIRST_BURST on number the bursts, and wrap. */
enum { KP_TIMED_FOR_ITSELF, KP_SKIPPED, KP_FIRST_BURST, KP_CHOICE_COUNT = 256 };

/* Until this is called, in the module's `start`, every launch is timed for itself. */
void kp_thinning_start(void);

/* On the launching thread: chooses for a launch that `node` makes. `node` may be NULL. */
unsigned kp_thinning_choose(const kp_node *node, const kp_gpu_launch *launch);

/* The rest are called by one thread at a time. */

/* Takes a kernel that was timed for its Kokkos node, with the choice that was made for it and the
 * time that it added to the device's busy time. */
void kp_thinning_add(kp_node *node, const kp_gpu_work *work, unsigned choice, uint64_t busy_ns);

/* Adds the launches that were skipped so far to their nodes, and plans which to skip from now on.
 * Returns the busy time of all skipped launches. */
uint64_t kp_thinning_update(void);

#endif
