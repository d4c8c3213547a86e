/* How the time of a step changes in the course of a run. docs/steps.md states the rules. */
#ifndef KP_SERIES_CHANGES_H
#define KP_SERIES_CHANGES_H

#include "analysis/series/steps.h"

/* Fills in the warm-up, the jumps and the drift, from the bins and the slow steps. Without
 * `has_start`, the bins begin in the middle of a run, and so have no warm-up. */
void kp_find_changes(kp_steps *steps, bool has_start);

#endif
