/* The flat profile: one row a label, summed over its paths. */
#ifndef KP_FLAT_H
#define KP_FLAT_H

#include "analysis/outline.h"

typedef struct {
  kp_stat time;
  kp_stat gpu;
  double self_ns; /* these three are summed over ranks, and NAN if unknown */
  double calls;
  double tool_ns;
  uint32_t label_row; /* in the table of labels */
  uint32_t kind;
  uint32_t node; /* its costliest path; KP_ROOT if a damaged profile has lost them all */
  const char *label;
  bool shown; /* passes the threshold */
} kp_flat_row;

/* The costliest first, and then one whose label is NULL. The caller frees them. */
kp_flat_row *kp_flat_rows(const kp_profile *profile, kp_limits limits);

/* Leaves in the table of labels only what the nodes down to `depth` add to it. */
void kp_limit_labels(kp_profile *profile, size_t depth);

#endif
