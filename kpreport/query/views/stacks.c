#include "kpreport/query/views/stacks.h"

#include "analysis/figures.h"
#include "formats/model/label.h"

uint64_t kp_stack_weight(const kp_stacks *stacks, kp_metric metric, uint32_t node) {
  double mean = kp_get_mean(stacks->profile, metric, node);
  return mean > 0 && (node != KP_ROOT || stacks->shows_outside) ? (uint64_t)fmin(round(mean), 1e19)
                                                                : 0;
}

uint32_t kp_stack_frames(const kp_stacks *stacks, uint32_t node, uint32_t frames[KP_MAX_PATH]) {
  frames[0] = KP_ROOT;
  return node == KP_ROOT ? 1 : kp_node_path(stacks->profile, node, frames);
}

const char *kp_frame_label(const kp_profile *profile, uint32_t node) {
  if (node == KP_ROOT) {
    return KP_OUTSIDE_LABEL;
  }
  return kp_node_label(profile, node)[0] ? kp_node_label(profile, node) : KP_EMPTY_LABEL;
}
