/* Figures of a profile as doubles, which are NAN where the input lacks them. */
#ifndef KP_FIGURES_H
#define KP_FIGURES_H

#include <math.h>

#include "formats/model/cell.h"

/* A metric that has a stat: its sum over the ranks, its mean, and its highest rank's value. */
static inline double kp_get_sum(const kp_profile *profile, kp_metric metric, uint32_t row) {
  kp_stat stat = kp_get_stat(profile, metric, row);
  return kp_stat_mean(&stat, 1);
}

static inline double kp_get_mean(const kp_profile *profile, kp_metric metric, uint32_t row) {
  kp_stat stat = kp_get_stat(profile, metric, row);
  return kp_stat_mean(&stat, profile->head.ranks);
}

static inline double kp_get_max(const kp_profile *profile, kp_metric metric, uint32_t row) {
  kp_stat stat = kp_get_stat(profile, metric, row);
  return kp_stat_max(&stat);
}

/* A metric without a stat, such as those of the table of ranks. */
static inline double kp_get_figure(const kp_profile *profile, kp_metric metric, uint32_t row) {
  return profile->unknown[metric] ? NAN : (double)kp_get(profile, metric, row);
}

/* The stat of no rank at all, to merge others into. */
#define KP_EMPTY_STAT ((kp_stat){.min = UINT64_MAX, .min_rank = KP_NONE, .max_rank = KP_NONE})

/* For qsort: puts the larger of two numbers first. */
#define KP_LARGER_FIRST(a, b) (((a) < (b)) - ((a) > (b)))

#endif
