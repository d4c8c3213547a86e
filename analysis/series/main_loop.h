/* Chooses the node whose calls are a run's steps. docs/steps.md states the rules. */
#ifndef KP_MAIN_LOOP_H
#define KP_MAIN_LOOP_H

#include "analysis/series/series.h"

/* The track of that node, which belongs to the series, or NULL if nothing recurs. With a `label`,
 * it is the costliest node that has this label or path. */
const kp_series_track *kp_find_step(const kp_run_series *series, const kp_profile *profile,
                                    const char *label);

#endif
