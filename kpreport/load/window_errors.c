#include "kpreport/load/window_errors.h"

#include <math.h>

#include "formats/model/cost.h"
#include "formats/model/estimates.h"

static void describe_errors(kp_profile *window, const kp_profile *whole) {
  static const kp_metric times[] = {KP_NODE_GPU_SELF, KP_NODE_GPU, KP_LABEL_GPU_SELF, KP_LABEL_GPU};
  for (size_t i = 0; i < sizeof times / sizeof *times; i++) {
    kp_metric error = kp_gpu_error_metric(whole, times[i]);
    if (error != KP_NO_METRIC) {
      kp_profile_add_metric(window, kp_metric_of(whole, error));
    }
  }
}

void kp_window_take_error(kp_profile *window, uint32_t row, const kp_profile *whole,
                          uint32_t node) {
  kp_stat error = kp_gpu_error(whole, KP_NODE_GPU_SELF, node);
  double part = (double)kp_gpu_stat(window, KP_NODE_GPU_SELF, row).sum;
  if (error.sum == 0 || part == 0) {
    return;
  }
  describe_errors(window, whole);
  /* Chance errors shrink with the root of the part's size, and the others faster. */
  double factor = sqrt(fmin(part / (double)kp_gpu_stat(whole, KP_NODE_GPU_SELF, node).sum, 1));
  error.sum = (kp_u128)ceil((double)error.sum * factor);
  error.min = (uint64_t)ceil((double)error.min * factor);
  error.max = (uint64_t)ceil((double)error.max * factor);
  error.unknown |= window->head.ranks > 1 ? KP_UNKNOWN_STDDEV : 0;
  error.squares = (kp_u128)error.max * error.max;
  kp_set_stat(window, kp_gpu_error_metric(window, KP_NODE_GPU_SELF), row, error);
  kp_metric with_children = kp_gpu_error_metric(window, KP_NODE_GPU);
  for (; row != KP_ROOT; row = kp_node_parent(window, row)) {
    kp_put_stat(window, with_children, row, error);
  }
  kp_put_stat(window, with_children, KP_ROOT, error);
}
