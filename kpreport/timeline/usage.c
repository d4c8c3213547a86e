#include "kpreport/timeline/usage.h"

bool kp_usage_load(const kp_run *run, const kp_load_options *options, size_t max_points,
                   kp_usage *usage, kp_error *error) {
  (void)run, (void)options, (void)max_points, (void)error;
  *usage = (kp_usage){0};
  return true;
}

void kp_usage_free(kp_usage *usage) { *usage = (kp_usage){0}; }
