#include "libkpmpi/modules/gpu/device_time.h"

#include "formats/model/estimates.h"

kp_node_metric kp_gpu_time = {.name = "gpu", .unit = KP_UNIT_NS, .add_children = true};
kp_node_metric kp_gpu_launches = {.name = "gpu_launches", .detail = true};

static kp_node_metric device_error = {
    .name = KP_GPU_ERROR, .unit = KP_UNIT_NS, .add_children = true, .detail = true};

void kp_device_time_declare(void) {
  kp_declare_node_metric(&kp_gpu_time);
  kp_declare_node_metric(&kp_gpu_launches);
  kp_declare_node_metric(&device_error);
}

void kp_device_time_estimate(const kp_node *node, kp_credit *credit, double ns, double error_ns) {
  uint64_t time = (uint64_t)ns;
  uint64_t growth = time > credit->time ? time - credit->time : 0;
  credit->time += growth;
  kp_node_metric_add(&kp_gpu_time, node, growth);

  uint64_t error = (uint64_t)error_ns + 1 + (credit->time - time);
  /* The sum wraps round where the error has fallen. */
  kp_node_metric_add(&device_error, node, error - credit->error);
  credit->error = error;
}

void kp_device_time_extend(const kp_node *node, kp_credit *credit, kp_credit more) {
  credit->time += more.time;
  credit->error += more.error;
  kp_node_metric_add(&kp_gpu_time, node, more.time);
  kp_node_metric_add(&device_error, node, more.error);
}
