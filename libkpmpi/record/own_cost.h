/* Measures what recording a call costs on this machine, so that reports can say when that matters.
 */
#ifndef KP_OWN_COST_H
#define KP_OWN_COST_H

#include <stdint.h>

/* Takes a few microseconds. */
void kp_measure_own_cost(void);

/* Turns the measurement into the run's facts, at a clock rate. Async-signal-safe. */
void kp_publish_own_cost(uint64_t rate);

#endif
