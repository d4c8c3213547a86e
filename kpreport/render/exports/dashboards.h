/* One run for dashboards that keep the history themselves. Each function writes the whole run,
 * every node and every memory space to `out`, under names that are unique and the same in every
 * run. */
#ifndef KP_DASHBOARDS_H
#define KP_DASHBOARDS_H

#include <stdio.h>

#include "formats/model/profile.h"

/* The custom JSON of github-action-benchmark, for its tool "customSmallerIsBetter". */
void kp_write_benchmark(FILE *out, const kp_profile *profile);

/* Bencher Metric Format. */
void kp_write_bencher(FILE *out, const kp_profile *profile);

#endif
