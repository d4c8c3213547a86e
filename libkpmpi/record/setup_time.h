/* Times the tool's one-off work where it happens: start-up, a new path, a backtrace. */
#ifndef KP_SETUP_TIME_H
#define KP_SETUP_TIME_H

#include "libkpmpi/record/node.h"

/* Notes that the ticks from `since` until now, which are in the open node's self time, were the
 * tool's. On the node's own thread, or before any thread records. */
void kp_note_setup(kp_node *node, uint64_t since);

/* The sum, which stops at 2^38. Async-signal-safe. */
uint64_t kp_setup_ticks(const kp_node *node);

#endif
