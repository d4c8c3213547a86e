#include <math.h>

#include "kpreport/render/compare/report.h"

static void put_levels(kp_json *json, const kp_measure_info *measure, kp_levels levels) {
  kp_measure_json(json, "base", measure, levels.base);
  kp_measure_json(json, "new", measure, levels.new);
  kp_json_number(json, "change_pct", kp_change_pct(levels.base, levels.new));
}

static void put_change(kp_json *json, const kp_comparison *comparison, const kp_change *change) {
  kp_json_object(json, NULL);
  kp_put_subject(json, &comparison->index, change->node, change->info);
  kp_json_string(json, "status", kp_status_name(change->status));
  put_levels(json, change->info, change->levels);
  if (change->status == KP_REGRESSED && change->info->unit == KP_UNIT_NS) {
    kp_json_seconds(json, "lost_s", fmax(0, change->levels.new - change->levels.base));
  }
  if (change->quantile_growth != 0) {
    static const char *const names[KP_QUANTILE_COUNT] = {"fastest", "fastest", "p10",
                                                         "p25",     "p50",     "p75"};
    kp_json_object(json, "shown_by");
    kp_json_string(json, "calls", names[change->quantile]);
    kp_json_number(json, "change_pct", 100 * change->quantile_growth);
    kp_json_end_object(json);
  }
  if (change->rank != KP_NONE) {
    kp_json_integer(json, "rank", change->rank);
  }
  if (kp_change_has_bounds(change)) {
    kp_measure_json(json, "new_at_least", change->info, change->bounds.least);
    kp_measure_json(json, "new_at_most", change->info, change->bounds.most);
  }
  if (change->status == KP_NOISY && change->runs_needed > 0) {
    kp_json_integer(json, "runs_needed", change->runs_needed);
  }
  if (!isnan(change->budget)) {
    kp_measure_json(json, "budget", change->info, change->budget);
  }
  static const char *const excuses[] = {"too-small", "shorter-run", "related"};
  if (change->status == KP_NOTED) {
    kp_json_string(json, "excuse", excuses[change->excuse]);
  }
  if (change->status == KP_NOTED && change->excuse == KP_PART_OF_A_FINDING) {
    kp_put_path(json, "part_of", &comparison->index, change->counterpart);
  } else if (change->counterpart != KP_NONE) {
    kp_put_path(json, change->status == KP_REMOVED ? "moved_to" : "moved_from", &comparison->index,
                change->counterpart);
  }
  kp_json_end_object(json);
}

void kp_comparison_json(const kp_screen *screen, const kp_comparison *comparison) {
  kp_json json = {.out = screen->out, .line_depth = 2};
  kp_json_object(&json, NULL);
  kp_json_string(&json, "format", "kpmpi-comparison");
  kp_json_integer(&json, "version", 1);
  kp_json_string(&json, "verdict", kp_comparison_failed(comparison) ? "fail" : "pass");
  kp_json_bool(&json, "settled", kp_comparison_is_settled(comparison));
  kp_json_integer(&json, "base_runs", comparison->run_counts[KP_BASE]);
  kp_json_integer(&json, "new_runs", comparison->run_counts[KP_NEW]);
  kp_json_number(&json, "threshold_pct", comparison->index.rules->threshold * 100);
  kp_json_number(&json, "min_share_pct", comparison->index.rules->min_share * 100);
  kp_json_object(&json, "wall_s");
  put_levels(&json, kp_measure_at(&comparison->index, KP_MEASURE_TIME, KP_ROOT), comparison->wall);
  kp_json_end_object(&json);
  kp_put_notes(&json, &comparison->index);
  kp_json_array(&json, "changes");
  for (size_t i = 0; i < comparison->change_count - comparison->status_counts[KP_UNCHANGED]; i++) {
    put_change(&json, comparison, &comparison->changes[i]);
  }
  kp_json_end_array(&json);
  kp_json_end_object(&json);
}
