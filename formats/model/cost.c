#include "formats/model/cost.h"

#include <math.h>

bool kp_has_gpu_time(const kp_profile *profile) {
  for (uint32_t node = 0;
       profile->columns[KP_NODE_GPU] && node < kp_row_count(profile, KP_TABLE_NODES); node++) {
    if (kp_gpu_stat(profile, KP_NODE_GPU, node).sum > 0) {
      return true;
    }
  }
  return false;
}

double kp_wall_ns(const kp_profile *profile) {
  kp_stat wall = kp_get_stat(profile, KP_NODE_TIME, KP_ROOT);
  return kp_stat_mean(&wall, profile->head.ranks);
}

double kp_floor_ns(const kp_profile *profile, double threshold_pct) {
  double wall = kp_wall_ns(profile);
  return isnan(wall) ? 0 : wall * threshold_pct / 100;
}

int kp_compare_paths(const kp_profile *profile, uint32_t a, uint32_t b) {
  int order = 0;
  for (; a != b && order == 0; a = kp_node_parent(profile, a), b = kp_node_parent(profile, b)) {
    order = kp_compare_names(kp_node_label(profile, a), kp_node_kind(profile, a),
                             kp_node_label(profile, b), kp_node_kind(profile, b));
  }
  return order;
}

static double picoseconds(const kp_profile *profile, kp_metric metric) {
  return (double)kp_get(profile, metric, 0);
}

static double summed(const kp_profile *profile, kp_metric metric, uint32_t node) {
  return (double)kp_get_stat(profile, metric, node).sum;
}

static double inside_a_call_ps(const kp_profile *profile, kp_kind kind) {
  bool timed_by_hooks = kind != KP_KIND_DEVICE && kind != KP_KIND_MARK && kind != KP_KIND_ROOT;
  return timed_by_hooks ? picoseconds(profile, KP_RUN_CALL_INSIDE_PS) : 0;
}

kp_tool_time kp_tool_time_of(const kp_profile *profile, uint32_t node) {
  kp_kind kind = kp_node_kind(profile, node);
  double calls = kind == KP_KIND_DEVICE ? 0 : summed(profile, KP_NODE_CALLS, node);
  double inside = calls * inside_a_call_ps(profile, kind);
  double allocating =
      summed(profile, KP_NODE_ALLOCS, node) * picoseconds(profile, KP_RUN_ALLOC_COST_PS);
  double own = (inside + allocating) / 1000 + (double)kp_get(profile, KP_NODE_TOOL_OTHER, node);
  /* A filter takes the self time from a node that only leads to a match. */
  return (kp_tool_time){.inside_ns = fmin(own, summed(profile, KP_NODE_SELF, node)),
                        .around_ns =
                            (calls * picoseconds(profile, KP_RUN_CALL_COST_PS) - inside) / 1000};
}
