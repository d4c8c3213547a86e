#include "kpreport/query/compare/measure.h"

#include <math.h>

const char *kp_measure_name(kp_measure measure, bool at_root) {
  static const char *const names[] = {"time", "gpu", "calls", "allocs", "bytes", "peak_bytes"};
  return at_root && measure == KP_MEASURE_TIME ? "wall" : names[measure];
}

const char *kp_measure_title(kp_measure measure, bool at_root) {
  static const char *const titles[] = {"time",        "GPU time", "calls",
                                       "allocations", "bytes",    "peak memory"};
  return at_root && measure == KP_MEASURE_TIME ? "wall time" : titles[measure];
}

kp_figure kp_measure_figure(kp_measure measure, double value) {
  return kp_measure_is_time(measure)   ? kp_duration(value)
         : measure >= KP_MEASURE_BYTES ? kp_size(value)
                                       : kp_count(value);
}

void kp_measure_json(kp_json *json, const char *key, kp_measure measure, double value) {
  kp_json_scaled(json, key, value, kp_measure_is_time(measure) ? 9 : 0);
}

double kp_change_pct(double before, double after) {
  return before > 0 ? (after - before) * 100 / before : NAN;
}

kp_figure kp_signed_percent(double percent) {
  kp_figure figure = kp_percent(percent);
  if (!isnan(percent)) {
    snprintf(figure.text, sizeof figure.text, "%c%.30s", percent <= -0.05 ? '-' : '+',
             kp_percent(fabs(percent)).text);
  }
  return figure;
}
