#include "analysis/waits/late_kernel.h"

#include "analysis/figures.h"
#include "formats/model/estimates.h"

/* Other nodes only sum up the GPU time beneath them. */
static bool is_device_work(kp_kind kind) {
  return kp_kind_is_kernel(kind) || kind == KP_KIND_COPY || kind == KP_KIND_DEVICE;
}

kp_late_kernel kp_late_kernel_of(const kp_profile *profile, const kp_late_work *cause) {
  kp_late_kernel found = {.node = KP_NONE};
  if (kp_is_host_code(profile, cause) || cause->rank == KP_NONE) {
    return found;
  }
  kp_metric error = kp_gpu_error_metric(profile, KP_NODE_GPU);
  double most = kp_estimated_wait(cause) / 2;
  for (uint32_t node = 1; node < kp_row_count(profile, KP_TABLE_NODES); node++) {
    kp_late_kernel kernel = {
        node, kp_get_max(profile, KP_NODE_GPU, node) - kp_get_mean(profile, KP_NODE_GPU, node),
        kp_get_max(profile, error, node) + kp_get_mean(profile, error, node)};
    if (is_device_work(kp_node_kind(profile, node)) &&
        kp_get_stat(profile, KP_NODE_GPU, node).max_rank == cause->rank &&
        kernel.excess_ns - kernel.error_ns > most) {
      most = kernel.excess_ns - kernel.error_ns;
      found = kernel;
    }
  }
  return found;
}
