/* What other modules may know of stalls. */
#ifndef KP_STALL_H
#define KP_STALL_H

#include <stdint.h>

/* For a task of the snapshot thread: how long the rank has been stalled, or 0 if it is not. */
uint64_t kp_stalled_ns(void);

#endif
