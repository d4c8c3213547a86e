#include "formats/model/estimates.h"

#include <math.h>
#include <stdio.h>

#include "formats/model/cost.h"

kp_metric kp_gpu_error_metric(const kp_profile *profile, kp_metric time) {
  bool is_own = time == KP_NODE_GPU_SELF || time == KP_LABEL_GPU_SELF;
  if (!is_own && time != KP_NODE_GPU && time != KP_LABEL_GPU) {
    return KP_NO_METRIC;
  }
  return kp_metric_find(&profile->schema, kp_metric_of(profile, time)->table,
                        is_own ? KP_GPU_ERROR "_self" : KP_GPU_ERROR);
}

kp_stat kp_gpu_error(const kp_profile *profile, kp_metric time, uint32_t row) {
  bool has_time = profile->columns[time];
  return kp_gpu_stat(profile, has_time ? kp_gpu_error_metric(profile, time) : KP_NO_METRIC, row);
}

kp_figure kp_error_share(double error, double estimate) {
  kp_figure figure;
  snprintf(figure.text, sizeof figure.text, "+-%.12s",
           kp_percent(ceil(1000 * error / estimate) / 10).text);
  return figure;
}

bool kp_has_gpu_estimates(const kp_profile *profile) {
  return kp_gpu_error(profile, KP_NODE_GPU, KP_ROOT).sum > 0;
}
