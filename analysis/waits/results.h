/* Writes waiting into a profile, where it takes the place of the sample. Times are nanoseconds. */
#ifndef KP_WAIT_RESULTS_H
#define KP_WAIT_RESULTS_H

#include "formats/model/cell.h"
#include "formats/model/wait_tables.h"

/* Adds the nodes' metrics for waiting, and returns the tables with them. */
kp_wait_tables kp_add_wait_metrics(kp_profile *profile);

/* The sum of squares that gives a stat that deviation. */
kp_u128 kp_squares_of(kp_u128 sum, uint64_t deviation, uint32_t ranks);

/* Sets a part of `time` that sums to `sum`, of which the first `least` on each rank has none. */
void kp_set_part_of_time(kp_profile *profile, kp_metric metric, uint32_t row, kp_stat time,
                         double sum, double least);

/* Transfer takes every rank about as long, so the ranks' waiting differs as their times do. This is
 * the part of a call's time that is the same on each rank. */
double kp_even_part(kp_stat time, double wait, uint32_t ranks);

/* Shares `wait` out among the ranks, by their time beyond the even part. */
void kp_set_wait(kp_profile *profile, kp_metric metric, uint32_t row, kp_stat time, double wait);

/* Empties the tables of the sample. */
void kp_drop_wait_sample(kp_profile *profile, const kp_wait_tables *tables);

#endif
