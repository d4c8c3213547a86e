/* Measures what recording costs on this machine, so that reports can say when that matters. What
 * repeats, a call or an allocation, is rehearsed at start-up. One-off work is timed where it
 * happens. */
#ifndef KP_OWN_COST_H
#define KP_OWN_COST_H

#include "libkpmpi/record/node.h"

/* Takes about 50 microseconds. */
void kp_measure_own_cost(void);

/* Notes that the time from `since` until now, which is in the open node's self time, was the
 * tool's: start-up, or a new path and its backtrace. Only on the node's own thread. */
void kp_note_setup(kp_node *node, uint64_t since);

/* Turns the measurement into the run's facts, at a clock rate. Async-signal-safe. */
void kp_publish_own_cost(uint64_t rate);

#endif
