/* Chooses the node whose calls are a run's steps. docs/steps.md states the rules. */
#ifndef KP_MAIN_LOOP_H
#define KP_MAIN_LOOP_H

#include "analysis/line.h"
#include "analysis/series/series.h"

/* The tracks belong to the series. */
typedef struct {
  const kp_series_track *step;  /* NULL if nothing recurs */
  const kp_series_track *rival; /* a node that could as well be the step, or NULL */
} kp_main_loop;

/* With a `label`, the step is the costliest node that has this label or path. */
kp_main_loop kp_find_main_loop(const kp_run_series *series, const kp_profile *profile,
                               const char *label);

/* The reason that a profile with a series has no step, as a clause. */
kp_line kp_why_no_loop(const kp_profile *profile);

/* The node's mean calls on the ranks that have it. */
double kp_calls_of_a_rank(const kp_profile *profile, uint32_t node);

#endif
