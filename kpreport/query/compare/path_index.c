#include "kpreport/query/compare/path_index.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "kpreport/base/memory.h"

static const kp_measure_info wall_time = {"wall", "wall time", KP_UNIT_NS, false};

kp_path_index kp_path_index_new(const kp_rules *rules, bool by_label) {
  return (kp_path_index){
      .rules = rules,
      .paths = kp_allocated(kp_profile_new(&(kp_head){.ranks = 0})),
      .measures = {[KP_MEASURE_TIME] = {"time", "time", KP_UNIT_NS, false},
                   [KP_MEASURE_GPU] = {"gpu", "GPU time", KP_UNIT_NS, false},
                   [KP_MEASURE_CALLS] = {"calls", "calls", KP_UNIT_COUNT, false},
                   [KP_MEASURE_ALLOCS] = {"allocs", "allocations", KP_UNIT_COUNT, false},
                   [KP_MEASURE_BYTES] = {"bytes", "bytes", KP_UNIT_BYTES, false},
                   [KP_MEASURE_PEAK] = {"peak_bytes", "peak memory", KP_UNIT_BYTES, false}},
      .measure_count = KP_BUILT_IN_MEASURES,
      .by_label = by_label,
      .renamed = kp_xcalloc(rules->rename_count, sizeof(bool))};
}

void kp_path_index_free(kp_path_index *index) {
  kp_profile_free(index->paths);
  for (kp_measure measure = 0; measure < index->measure_count; measure++) {
    free(index->limits[measure]);
  }
  free(index->ignored);
  free(index->renamed);
  for (size_t i = 0; i < index->note_count; i++) {
    free(index->notes[i]);
  }
  free((void *)index->notes);
}

void kp_add_note(kp_path_index *index, const char *format, ...) {
  va_list args;
  va_start(args, format);
  index->notes = (char **)kp_xgrow((void *)index->notes, index->note_count, sizeof *index->notes);
  kp_check_memory(vasprintf(&index->notes[index->note_count++], format, args) >= 0);
  va_end(args);
}

const char *kp_keep_text(kp_path_index *index, const char *text) {
  uint32_t id = kp_intern_text(index->paths, text);
  kp_check_memory(id != KP_NONE);
  return kp_text(index->paths, id);
}

const kp_measure_info *kp_measure_at(const kp_path_index *index, kp_measure measure,
                                     uint32_t node) {
  return node == KP_ROOT && measure == KP_MEASURE_TIME ? &wall_time : &index->measures[measure];
}

void kp_add_described_measures(kp_path_index *index, const kp_schema *schema) {
  kp_metric metrics[KP_MAX_COLUMNS];
  uint32_t count = kp_described_metrics(schema, KP_TABLE_NODES, metrics);
  for (uint32_t i = 0; i < count && index->measure_count < KP_MAX_MEASURES; i++) {
    const kp_metric_info *info = &schema->metrics[metrics[i]];
    bool wanted = info->rule == KP_RULE_TOTAL && !info->detail;
    for (kp_measure measure = 0; measure < index->measure_count; measure++) {
      wanted &= strcmp(index->measures[measure].name, info->name) != 0;
    }
    if (wanted) {
      const char *name = kp_keep_text(index, info->name);
      index->measures[index->measure_count++] =
          (kp_measure_info){name, name, info->unit == KP_UNIT_PS ? KP_UNIT_NS : info->unit, false};
    }
  }
}

static bool is_about(const kp_path_rule *rule, const kp_measure_info *measure) {
  return !rule->metric || strcasecmp(rule->metric, measure->name) == 0;
}

/* A threshold holds beneath the rule's path too; a budget is for the path alone. */
static void apply_to(kp_path_index *index, const kp_path_rule *rule, uint32_t node,
                     bool at_its_path) {
  index->ignored[node] |= rule->ignore;
  for (kp_measure measure = 0; measure < index->measure_count; measure++) {
    const kp_measure_info *info = kp_measure_at(index, measure, node);
    kp_limit *limit = &index->limits[measure][node];
    if (is_about(rule, info) && !isnan(rule->threshold)) {
      limit->threshold = rule->threshold;
      limit->is_exact = rule->metric || rule->threshold <= index->rules->threshold;
      limit->source =
          at_its_path && rule->step_count > 0 ? KP_FROM_RULE_FOR_THIS_PATH : KP_FROM_RULE;
    }
    if (is_about(rule, info) && at_its_path && !isnan(rule->budget)) {
      limit->budget = rule->budget * (info->unit == KP_UNIT_NS ? 1e9 : 1);
    }
  }
}

/* Returns whether the rule matched any path. */
static bool apply_rule(kp_path_index *index, const kp_path_rule *rule) {
  const uint64_t inside = (uint64_t)1 << 63;
  uint64_t *states = kp_xcalloc(kp_path_count(index), sizeof *states);
  bool matched = rule->step_count == 0;
  if (matched) {
    apply_to(index, rule, KP_ROOT, true);
  }
  states[KP_ROOT] = kp_pattern_start(rule);
  for (uint32_t node = 1; node < kp_path_count(index); node++) {
    uint64_t above = states[kp_node_parent(index->paths, node)];
    uint64_t state = kp_pattern_advance(rule, above, kp_node_label(index->paths, node));
    bool at_its_path = kp_pattern_matched(rule, state);
    states[node] = state | (at_its_path ? inside : above & inside);
    if (states[node] & inside) {
      apply_to(index, rule, node, at_its_path);
    }
    matched |= at_its_path;
  }
  free(states);
  return matched;
}

static bool has_metric_of(const kp_path_index *index, const kp_path_rule *rule) {
  bool found = is_about(rule, &wall_time) || kp_is_efficiency_rule(rule);
  for (kp_measure measure = 0; measure < index->measure_count; measure++) {
    found |= is_about(rule, &index->measures[measure]);
  }
  return found;
}

bool kp_path_index_apply_rules(kp_path_index *index, kp_error *error) {
  const kp_rules *rules = index->rules;
  index->ignored = kp_xcalloc(kp_path_count(index), sizeof *index->ignored);
  for (kp_measure measure = 0; measure < index->measure_count; measure++) {
    index->limits[measure] = kp_xcalloc(kp_path_count(index), sizeof(kp_limit));
    for (uint32_t node = 0; node < kp_path_count(index); node++) {
      index->limits[measure][node] = (kp_limit){.threshold = rules->threshold, .budget = NAN};
    }
  }
  for (size_t i = 0; i < rules->path_count; i++) {
    const kp_path_rule *rule = &rules->paths[i];
    if (!has_metric_of(index, rule)) {
      return KP_FAIL(
          error,
          "in the rules, %s: \"metric\" must be time, gpu, wall, calls, allocs, bytes, "
          "peak_bytes, efficiency.FACTOR or a metric that the runs describe, not \"%.80s\"",
          rule->place, rule->metric);
    }
    if (rule->expired[0]) {
      kp_add_note(index, "In the rules, %s expired after %s and no longer applies.", rule->place,
                  rule->expired);
    } else if (!apply_rule(index, rule)) {
      kp_add_note(index, "In the rules, %s matches nothing.", rule->place);
    }
  }
  for (size_t i = 0; i < rules->rename_count; i++) {
    if (!index->renamed[i]) {
      kp_add_note(index, "In the rules, %s matches nothing.", rules->renames[i].place);
    }
  }
  return true;
}
