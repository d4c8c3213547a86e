/* How a run differs from a base run, path by path, on the slowest rank. These are plain
 * differences: `kpreport compare` is what tells them from noise. */
#ifndef KP_PAGE_CHANGES_H
#define KP_PAGE_CHANGES_H

#include "formats/model/profile.h"

enum { KP_MAX_PATH_CHANGES = 100 };

/* Of self time, so that a change stands once and not at each ancestor. */
typedef struct {
  uint32_t node;      /* KP_NONE where the path is gone */
  uint32_t base_node; /* KP_NONE where it is new */
  kp_metric metric;   /* KP_NODE_SELF or KP_NODE_GPU_SELF */
  double base_ns;
  double now_ns;
} kp_path_change;

typedef struct {
  uint32_t *base_nodes;  /* by node of the run: the same path in the base, or KP_NONE */
  kp_path_change *items; /* the largest differences, either way, first */
  size_t count;
} kp_path_changes;

/* The caller frees `base_nodes` and `items`. */
kp_path_changes kp_find_path_changes(const kp_profile *profile, const kp_profile *base);

/* Not finite where either is unknown, or only the base is 0. */
static inline double kp_percent_change(double base, double now) {
  return base == now ? 0 : (now / base - 1) * 100;
}

#endif
