/* What modules may ask of the recorder, and record through it. */
#ifndef KP_RECORDER_H
#define KP_RECORDER_H

#include "libkpmpi/record/node.h"

/* Kokkos's device types, the top 8 bits of a device id. */
enum { KP_BACKEND_CUDA = 2, KP_BACKEND_HIP = 3 };

/* Times a call under the calling thread's current node, as the hooks do, and about as cheaply. Both
 * keep errno, and do nothing while nothing is being recorded. */
uint64_t kp_call_begin(kp_kind kind, const char *label);
void kp_call_end(uint64_t token, uint64_t bytes);

/* The calling thread's innermost open node, or the node that its work hangs under. NULL while
 * nothing is being recorded, and while the tool itself is fencing. */
kp_node *kp_current_node(void);

/* Whether the caller is the thread that initialised Kokkos. */
bool kp_on_main_thread(void);

/* Says that a device timer covers the back end, so that FENCE=auto leaves its kernels alone. */
void kp_backend_is_timed(unsigned backend, bool timed);

/* Why there is no device timer, for the line that says that kernels are fenced. */
void kp_backend_untimed_because(const char *reason);

#endif
