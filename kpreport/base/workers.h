/* Spreads numbered jobs over the cores, with a progress bar on a terminal once a second has passed.
 */
#ifndef KP_WORKERS_H
#define KP_WORKERS_H

#include <stddef.h>

/* Returns when job(context, index) has run for each index below `count`. Jobs start in rising
 * order. `activity` is what the bar calls them, such as "merging ranks"; NULL for no bar. */
void kp_run_jobs(const char *activity, size_t count, void (*job)(void *context, size_t index),
                 void *context);

#endif
