/* What modules may ask of the recorder, and record through it. */
#ifndef KP_RECORDER_H
#define KP_RECORDER_H

#include "libkpmpi/record/fence.h"

/* Makes the caller the main thread and opens the root. False when out of memory. */
bool kp_recorder_start(void);

/* Times a call under the calling thread's current node, as the hooks do, and about as cheaply. Both
 * keep errno, and do nothing while nothing is being recorded. */
uint64_t kp_call_begin(kp_kind kind, const char *label);
void kp_call_end(uint64_t token, uint64_t bytes);

/* The calling thread's innermost open node, or the node that its work hangs under. NULL while
 * nothing is being recorded, and while the tool itself is fencing. */
kp_node *kp_current_node(void);

#endif
