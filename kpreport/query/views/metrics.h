/* The metrics that a view shows without knowing them, by the name and unit in the profile. */
#ifndef KP_VIEW_METRICS_H
#define KP_VIEW_METRICS_H

#include "formats/model/profile.h"

typedef struct {
  kp_metric items[KP_MAX_COLUMNS];
  uint32_t count;
} kp_metric_list;

/* Returns `list` with the table's metrics that a module described, by name. Those
 * that only explain another, or have no figure for each rank, are left out. */
kp_metric_list kp_with_described_metrics(kp_metric_list list, const kp_profile *profile,
                                         kp_table table);

/* The figure to show: the mean over ranks, or the highest rank's for a peak. Times are in
 * nanoseconds, whatever the metric's unit. NAN where the input lacks it. */
double kp_shown_value(const kp_profile *profile, kp_metric metric, uint32_t row);

#endif
