/* Spreads numbered jobs over the cores, with a progress bar on a terminal once a second has passed.
 */
#ifndef KP_WORKERS_H
#define KP_WORKERS_H

#include <stddef.h>

/* Returns when job(context, index) has run for each index below `count`. Jobs start in rising
 * order. `activity` is what the bar calls them, such as "merging ranks"; NULL for no bar. If a job
 * runs out of memory, this calls kp_out_of_memory on the caller's thread.
 *
 * Unless `finish` is NULL, each job is followed by finish(context, index). Those calls run one at a
 * time and in rising order, and a thread takes no new job until it has finished its last. */
void kp_run_jobs(const char *activity, size_t count, void (*job)(void *context, size_t index),
                 void (*finish)(void *context, size_t index), void *context);

#endif
