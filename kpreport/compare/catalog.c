#include "kpreport/compare/catalog.h"

#include <math.h>
#include <stdlib.h>

#include "formats/tree.h"

bool kp_catalog_open(kp_catalog *catalog, const kp_rules *rules) {
  *catalog = (kp_catalog){.rules = rules, .paths = kp_profile_new(&(kp_head){0})};
  return catalog->paths;
}

void kp_catalog_free(kp_catalog *catalog) {
  kp_profile_free(catalog->paths);
  free(catalog->policies);
  free(catalog->rule_matched);
  free(catalog->slots);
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

static bool apply_rule(kp_catalog *catalog, const kp_path_rule *rule, uint64_t *states) {
  const uint64_t inside = (uint64_t)1 << 63;
  const unsigned time = 1U << KP_MEASURE_TIME;
  bool matched = rule->step_count == 0;
  if (matched) {
    apply_to(&catalog->policies[KP_ROOT], rule,
             (rule->measures & ~time) | (rule->measures & KP_RULE_WALL ? time : 0), true);
  }
  states[KP_ROOT] = kp_pattern_start(rule);
  for (uint32_t node = 1; node < kp_catalog_count(catalog); node++) {
    uint64_t above = states[kp_node_parent(catalog->paths, node)];
    uint64_t state = kp_pattern_advance(rule, above, kp_node_label(catalog->paths, node));
    bool exact = kp_pattern_matched(rule, state);
    states[node] = state | (exact ? inside : above & inside);
    if (states[node] & inside) {
      apply_to(&catalog->policies[node], rule, rule->measures, exact);
    }
    matched |= exact;
  }
  return matched;
}

bool kp_catalog_apply_rules(kp_catalog *catalog) {
  const kp_rules *rules = catalog->rules;
  uint32_t count = kp_catalog_count(catalog);
  uint64_t *states = calloc(count, sizeof *states);
  catalog->policies = calloc(count, sizeof *catalog->policies);
  catalog->rule_matched = calloc(rules->path_count + 1, sizeof *catalog->rule_matched);
  bool ok = states && catalog->policies && catalog->rule_matched;
  for (uint32_t node = 0; ok && node < count; node++) {
    for (kp_measure measure = 0; measure < KP_MEASURE_COUNT; measure++) {
      catalog->policies[node].threshold[measure] = rules->threshold;
      catalog->policies[node].budget[measure] = NAN;
    }
  }
  for (size_t i = 0; ok && i < rules->path_count; i++) {
    catalog->rule_matched[i] = apply_rule(catalog, &rules->paths[i], states);
  }
  free(states);
  return ok;
}

void kp_catalog_json(kp_json *json, const kp_catalog *catalog, uint32_t node, kp_measure measure) {
  uint32_t path[KP_MAX_PATH];
  uint32_t depth = kp_node_path(catalog->paths, node, path);
  kp_kind kind = kp_node_kind(catalog->paths, node);
  kp_json_array(json, "path");
  for (uint32_t i = 0; i < depth; i++) {
    kp_json_string(json, NULL, kp_node_label(catalog->paths, path[i]));
  }
  kp_json_end_array(json);
  kp_json_string(json, "kind", kind == KP_KIND_ROOT ? NULL : kp_kind_name(kind));
  kp_json_string(json, "metric", kp_measure_name(measure, node == KP_ROOT));
}
