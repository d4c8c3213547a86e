#include "kpreport/query/compare/atlas.h"

#include <math.h>
#include <stdlib.h>

#include "formats/model/tree.h"

bool kp_atlas_open(kp_atlas *atlas, const kp_rules *rules) {
  *atlas = (kp_atlas){.rules = rules, .paths = kp_profile_new(&(kp_head){.ranks = 0})};
  atlas->matched = calloc(rules->path_count + rules->rename_count + 1, sizeof *atlas->matched);
  return atlas->paths && atlas->matched;
}

void kp_atlas_free(kp_atlas *atlas) {
  kp_profile_free(atlas->paths);
  free(atlas->policies);
  free(atlas->matched);
  free(atlas->slots);
}

/* A threshold holds beneath the path too; a budget is for the path alone. */
static void apply_to(kp_policy *policy, const kp_path_rule *rule, unsigned measures, bool exact) {
  policy->ignored |= rule->ignore;
  for (kp_measure measure = 0; measure < KP_MEASURE_COUNT; measure++) {
    if (measures >> measure & 1 && !isnan(rule->threshold)) {
      policy->threshold[measure] = rule->threshold;
    }
    if (measures >> measure & 1 && exact && !isnan(rule->budget)) {
      policy->budget[measure] = rule->budget;
    }
  }
}

static bool apply_rule(kp_atlas *atlas, const kp_path_rule *rule, uint64_t *states) {
  const uint64_t inside = (uint64_t)1 << 63;
  const unsigned time = 1U << KP_MEASURE_TIME;
  bool matched = rule->step_count == 0;
  if (matched) {
    apply_to(&atlas->policies[KP_ROOT], rule,
             (rule->measures & ~time) | (rule->measures & KP_RULE_WALL ? time : 0), true);
  }
  states[KP_ROOT] = kp_pattern_start(rule);
  for (uint32_t node = 1; node < kp_atlas_count(atlas); node++) {
    uint64_t above = states[kp_node_parent(atlas->paths, node)];
    uint64_t state = kp_pattern_advance(rule, above, kp_node_label(atlas->paths, node));
    bool exact = kp_pattern_matched(rule, state);
    states[node] = state | (exact ? inside : above & inside);
    if (states[node] & inside) {
      apply_to(&atlas->policies[node], rule, rule->measures, exact);
    }
    matched |= exact;
  }
  return matched;
}

bool kp_atlas_apply_rules(kp_atlas *atlas) {
  const kp_rules *rules = atlas->rules;
  uint32_t count = kp_atlas_count(atlas);
  uint64_t *states = calloc(count, sizeof *states);
  atlas->policies = calloc(count, sizeof *atlas->policies);

  bool ok = states && atlas->policies;
  for (uint32_t node = 0; ok && node < count; node++) {
    for (kp_measure measure = 0; measure < KP_MEASURE_COUNT; measure++) {
      atlas->policies[node].threshold[measure] = rules->threshold;
      atlas->policies[node].budget[measure] = NAN;
    }
  }
  for (size_t i = 0; ok && i < rules->path_count; i++) {
    atlas->matched[i] = apply_rule(atlas, &rules->paths[i], states);
  }
  free(states);
  return ok;
}

const char *kp_next_idle_rule(const kp_atlas *atlas, size_t *at) {
  const kp_rules *rules = atlas->rules;
  while (*at < rules->path_count + rules->rename_count) {
    size_t i = (*at)++;
    if (!atlas->matched[i]) {
      return i < rules->path_count ? rules->paths[i].place
                                   : rules->renames[i - rules->path_count].place;
    }
  }
  return NULL;
}

void kp_atlas_path_json(kp_json *json, const char *key, const kp_atlas *atlas, uint32_t node) {
  uint32_t path[KP_MAX_PATH];
  uint32_t depth = kp_node_path(atlas->paths, node, path);
  kp_json_array(json, key);
  for (uint32_t i = 0; i < depth; i++) {
    kp_json_string(json, NULL, kp_node_label(atlas->paths, path[i]));
  }
  kp_json_end_array(json);
}

void kp_atlas_json(kp_json *json, const kp_atlas *atlas, uint32_t node, kp_measure measure) {
  kp_kind kind = kp_node_kind(atlas->paths, node);
  kp_atlas_path_json(json, "path", atlas, node);
  kp_json_string(json, "kind", kind == KP_KIND_ROOT ? NULL : kp_kind_name(kind));
  kp_json_string(json, "metric", kp_measure_name(measure, node == KP_ROOT));
}
