/* The history as JSON, which the dashboard is drawn from too. */
#include "analysis/run_facts.h"
#include "kpreport/render/history/report.h"

static const char *known(const char *text) { return *text ? text : NULL; }

static void put_run(kp_json *json, const kp_history_run *run) {
  const kp_indexed_run *indexed = &run->indexed;
  kp_json_object(json, NULL);
  kp_json_string(json, "id", indexed->id);
  kp_json_string(json, "source", indexed->source);
  kp_json_string(json, "program", known(indexed->program));
  kp_json_string(json, "started", indexed->started ? kp_iso_time(indexed->started).text : NULL);
  kp_json_string(json, "commit", kp_history_commit(run));
  if (indexed->ranks) {
    kp_json_integer(json, "ranks", indexed->ranks);
  } else {
    kp_json_null(json, "ranks");
  }
  kp_json_string(json, "timing", indexed->timing ? kp_timing_name(indexed->timing) : NULL);
  kp_json_object(json, "metadata");
  for (uint32_t i = 0; i < indexed->meta_count; i++) {
    kp_json_string(json, indexed->meta[i].key, indexed->meta[i].value);
  }
  kp_json_end_object(json);
  kp_json_end_object(json);
}

/* Steps name the run where they began, so `runs` is given for them alone. */
static void put_changes(kp_json *json, const char *key, const kp_measure_info *measure,
                        kp_stretches changes, const kp_history_run *runs) {
  kp_json_array(json, key);
  for (size_t i = 0; i < changes.count; i++) {
    const kp_stretch *change = &changes.items[i];
    kp_json_object(json, NULL);
    if (runs) {
      kp_json_integer(json, "run", change->to);
      kp_json_string(json, "run_id", runs[change->to].indexed.id);
      kp_json_string(json, "commit", kp_history_commit(&runs[change->to]));
    } else {
      kp_json_integer(json, "from", change->from);
      kp_json_integer(json, "to", change->to);
    }
    kp_measure_json(json, "before", measure, change->start);
    kp_measure_json(json, "after", measure, change->end);
    kp_json_number(json, "change_pct", kp_change_pct(change->start, change->end));
    kp_json_string(json, "status", change->end > change->start ? "regressed" : "improved");
    kp_json_end_object(json);
  }
  kp_json_end_array(json);
}

static void put_series(kp_json *json, const kp_history *history, const kp_group *group,
                       size_t index) {
  const kp_series *series = &history->series[index];
  const kp_trend *trend = &group->trends[index];
  const kp_measure_info *measure = series->info;
  kp_json_object(json, NULL);
  kp_put_subject(json, &history->index, series->node, measure);
  static const char *const units[] = {
      [KP_UNIT_COUNT] = "count", [KP_UNIT_NS] = "s", [KP_UNIT_BYTES] = "bytes"};
  kp_json_string(json, "unit", units[measure->unit]);
  kp_json_array(json, "values");
  for (size_t i = 0; i < group->count; i++) {
    kp_measure_json(json, NULL, measure, series->values[group->first + i]);
  }
  kp_json_end_array(json);
  static const char *const bases[KP_BASIS_COUNT] = {"total", "p10", "p50"};
  kp_json_string(json, "fitted_to", bases[group->bases[index]]);
  kp_measure_json(json, "first", measure, trend->first);
  kp_measure_json(json, "latest", measure, trend->latest);
  kp_json_number(json, "trend_pct", kp_change_pct(trend->first, trend->latest));
  kp_measure_json(json, "budget", measure, series->limit.budget);
  kp_json_array(json, "segments");
  for (size_t i = 0; i < trend->segments.count; i++) {
    const kp_stretch *segment = &trend->segments.items[i];
    kp_json_object(json, NULL);
    kp_json_integer(json, "from", segment->from);
    kp_json_integer(json, "to", segment->to);
    kp_measure_json(json, "start", measure, segment->start);
    kp_measure_json(json, "end", measure, segment->end);
    kp_json_end_object(json);
  }
  kp_json_end_array(json);
  put_changes(json, "change_points", measure, trend->steps, history->runs + group->first);
  put_changes(json, "drifts", measure, trend->drifts, NULL);
  kp_json_end_object(json);
}

static void put_group(kp_json *json, const kp_history *history, const kp_group *group) {
  kp_json_object(json, NULL);
  kp_json_string(json, "name", group->name);
  kp_json_array(json, "runs");
  for (size_t i = 0; i < group->count; i++) {
    put_run(json, &history->runs[group->first + i]);
  }
  kp_json_end_array(json);
  kp_json_array(json, "series");
  for (size_t i = 0; i < history->series_count; i++) {
    put_series(json, history, group, i);
  }
  kp_json_end_array(json);
  kp_json_end_object(json);
}

void kp_history_json(FILE *out, const kp_history *history) {
  kp_json json = {.out = out, .line_depth = 4};
  kp_json_object(&json, NULL);
  kp_json_string(&json, "format", "kpmpi-history");
  kp_json_integer(&json, "version", 1);
  kp_json_string(&json, "group_by", history->group_by);
  kp_json_number(&json, "threshold_pct", history->index.rules->threshold * 100);
  kp_json_array(&json, "groups");
  for (size_t i = 0; i < history->group_count; i++) {
    put_group(&json, history, &history->groups[i]);
  }
  kp_json_end_array(&json);
  kp_json_array(&json, "skipped");
  for (size_t i = 0; i < history->skipped_count; i++) {
    kp_json_object(&json, NULL);
    kp_json_string(&json, "source", history->skipped[i].source);
    kp_json_string(&json, "reason", history->skipped[i].reason);
    kp_json_end_object(&json);
  }
  kp_json_end_array(&json);
  kp_json_end_object(&json);
}
