/* Bencher Metric Format, for `bencher run --adapter json`. */
#include <math.h>

#include "kpreport/commands/cli/export.h"
#include "kpreport/render/history/dashboard.h"

static void put_entry(kp_json *json, const kp_dashboard_entry *entry) {
  /* Bencher has "latency" built in, in nanoseconds, and makes the others when it first sees them.
   */
  static const char *const slugs[KP_MEASURE_COUNT] = {"latency",     "gpu-time", "calls",
                                                      "allocations", "bytes",    "peak-memory"};
  kp_json_object(json, entry->name);
  for (kp_measure measure = 0; measure < KP_MEASURE_COUNT; measure++) {
    if (!entry->figures[measure]) {
      continue;
    }
    const double *parts = entry->figures[measure]->parts;
    kp_json_object(json, slugs[measure]);
    kp_json_number(json, "value", parts[KP_PART_MAX]);
    if (entry->has_ranks && !isnan(parts[KP_PART_MIN])) {
      kp_json_number(json, "lower_value", parts[KP_PART_MIN]);
      kp_json_number(json, "upper_value", parts[KP_PART_MAX]);
    }
    kp_json_end_object(json);
  }
  kp_json_end_object(json);
}

static int run(const kp_args *args) { return kp_dashboard_export(args, false, put_entry); }

const kp_export kp_export_bencher = {
    "bencher", "Times, counts and peak memory in Bencher Metric Format.", run};
