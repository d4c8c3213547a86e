#include "kpreport/query/compare/time_tests.h"

#include <math.h>

void kp_pass_up(kp_time_tests *times, uint32_t item, double explained, double waited,
                kp_status status) {
  const kp_aligned_runs *aligned = times->aligned;
  double gain = 0;
  for (uint32_t node = item; node != KP_NONE; node = aligned->nodes[node].next) {
    gain += fmax(0, kp_growth(times->nodes[node].time));
  }
  for (uint32_t node = item; node != KP_NONE; node = aligned->nodes[node].next) {
    double share = gain > 0 ? fmax(0, kp_growth(times->nodes[node].time)) / gain : 0;
    for (uint32_t above = node; above != KP_ROOT;) {
      above = kp_node_parent(aligned->paths, above);
      times->nodes[above].explained += share * explained;
      times->nodes[above].waited += share * waited;
      times->nodes[above].beneath |= (uint8_t)(1 << status);
    }
  }
}

bool kp_is_named_by_a_rule(const kp_time_tests *times, uint32_t node) {
  return times->aligned->index->limits[times->measure][node].source == KP_FROM_RULE_FOR_THIS_PATH;
}
