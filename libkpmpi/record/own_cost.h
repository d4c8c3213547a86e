/* Rehearses a call and an allocation at start-up, so that reports can say when the cost of
 * recording them matters. */
#ifndef KP_OWN_COST_H
#define KP_OWN_COST_H

#include <stdint.h>

/* Takes about 50 microseconds. */
void kp_measure_own_cost(void);

/* The ticks that recording so many calls takes. Async-signal-safe. */
uint64_t kp_ticks_of_calls(uint64_t calls);

/* Turns the measurement into the run's facts, at a clock rate. Async-signal-safe. */
void kp_publish_own_cost(uint64_t rate);

#endif
