#include "formats/cost.h"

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

double kp_tool_ns(const kp_profile *profile, uint32_t kind, double calls, double calls_beneath) {
  bool timed_by_hooks = kind != KP_KIND_DEVICE && kind != KP_KIND_MARK && kind != KP_KIND_ROOT;
  double inside = timed_by_hooks ? calls * picoseconds(profile, KP_RUN_CALL_INSIDE_PS) : 0;
  return (inside + calls_beneath * picoseconds(profile, KP_RUN_CALL_COST_PS)) / 1000;
}

double kp_tool_self_ns(const kp_profile *profile, uint32_t kind, double calls, double child_calls) {
  return kp_tool_ns(profile, kind, calls, child_calls) -
         kp_tool_ns(profile, KP_KIND_REGION, child_calls, 0);
}
