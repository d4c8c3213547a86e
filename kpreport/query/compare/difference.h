/* Before and after, node by node, with no verdict. Any two sides can be set beside each other. */
#ifndef KP_DIFFERENCE_H
#define KP_DIFFERENCE_H

#include "kpreport/query/compare/comparison.h"

/* Figures are medians over a side's runs: 0 where it lacks the node, and NAN where unknown. */
typedef struct {
  uint32_t node;
  uint32_t depth;    /* 0 for the whole run */
  bool is_self;      /* the row stands for the node's own time, beneath the node's row */
  bool on_side[2];   /* by kp_side */
  kp_levels time;    /* of the mean rank, so that children add up to their parent */
  kp_levels slowest; /* the time of the slowest rank */
  kp_levels gpu;     /* of the mean rank */
  kp_levels calls;   /* likewise */
  kp_levels peak;    /* of a memory space, on its highest rank */
} kp_difference_row;

typedef struct {
  kp_difference_row *nodes; /* depth first, and the largest change of time first */
  size_t node_count;
  size_t hidden_count; /* nodes below the rules' least share of wall time on both sides */
  kp_difference_row *spaces;
  size_t space_count;
} kp_difference;

/* Takes a comparison that has runs on both sides and was not judged, and adds notes to it. False
 * with an error if its rules do not fit the runs. Free the difference either way. */
bool kp_find_difference(kp_difference *difference, kp_comparison *comparison, kp_error *error);
void kp_difference_free(kp_difference *difference);

#endif
