#include "kpreport/query/views/metrics.h"

#include "analysis/figures.h"

kp_metric_list kp_with_described_metrics(kp_metric_list list, const kp_profile *profile,
                                         kp_table table) {
  kp_metric described[KP_MAX_COLUMNS];
  uint32_t count = kp_described_metrics(&profile->schema, table, described);
  for (uint32_t i = 0; i < count; i++) {
    const kp_metric_info *info = kp_metric_of(profile, described[i]);
    if (!info->detail && info->scope != KP_SCOPE_CALL && kp_rule_has_stat(info->rule)) {
      list.items[list.count++] = described[i];
    }
  }
  return list;
}

double kp_shown_value(const kp_profile *profile, kp_metric metric, uint32_t row) {
  const kp_metric_info *info = kp_metric_of(profile, metric);
  double value = info->rule == KP_RULE_PEAK ? kp_get_max(profile, metric, row)
                                            : kp_get_mean(profile, metric, row);
  return info->unit == KP_UNIT_PS ? value / 1000 : value;
}
