/* The custom JSON of github-action-benchmark, for its tool "customSmallerIsBetter". */
#include "analysis/status.h"
#include "kpreport/commands/cli/export.h"
#include "kpreport/query/compare/names.h"
#include "kpreport/render/history/dashboard.h"

static void put_result(kp_json *json, const kp_dashboard_entry *entry, kp_measure measure) {
  const kp_figures *figures = entry->figures[measure];
  /* The name of a node ends in "]" or a number, so no other entry has this one. */
  char name[KP_MAX_NAME + 8];
  snprintf(name, sizeof name, "%s%s", entry->name, measure == KP_MEASURE_GPU ? " GPU" : "");
  kp_json_object(json, NULL);
  kp_json_string(json, "name", name);
  kp_json_string(json, "unit", kp_measure_is_time(measure) ? "s" : "bytes");
  kp_measure_json(json, "value", measure, figures->parts[KP_PART_MAX]);
  if (entry->has_ranks && figures->max_rank != KP_NONE) {
    kp_line extra = {""};
    kp_line_add(&extra, "highest on rank %u; mean over ranks %s", figures->max_rank,
                kp_measure_figure(measure, figures->parts[KP_PART_MEAN]).text);
    kp_json_string(json, "extra", extra.text);
  }
  kp_json_end_object(json);
}

static void put_entry(kp_json *json, const kp_dashboard_entry *entry) {
  for (kp_measure measure = 0; measure < KP_MEASURE_COUNT; measure++) {
    if (entry->figures[measure] && (kp_measure_is_time(measure) || measure == KP_MEASURE_PEAK)) {
      put_result(json, entry, measure);
    }
  }
}

static int run(const kp_args *args) { return kp_dashboard_export(args, true, put_entry); }

const kp_export kp_export_benchmark = {
    "benchmark", "Times and peak memory for github-action-benchmark (customSmallerIsBetter).", run};
