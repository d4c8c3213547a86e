#include "kpreport/query/compare/comparison.h"

#include <math.h>
#include <stdlib.h>

#include "kpreport/query/compare/study.h"

bool kp_comparison_open(kp_comparison *comparison, const kp_rules *rules) {
  *comparison = (kp_comparison){0};
  return kp_atlas_open(&comparison->atlas, rules);
}

bool kp_comparison_add(kp_comparison *comparison, kp_side side, const kp_profile *profile,
                       const char *source) {
  size_t count = comparison->run_counts[KP_BASE] + comparison->run_counts[KP_NEW];
  kp_sample *runs = realloc(comparison->runs, (count + 1) * sizeof *runs);
  if (!runs) {
    return false;
  }
  comparison->runs = runs;
  comparison->run_counts[side]++;
  return kp_sample_take(&runs[count], &comparison->atlas, profile, source);
}

void kp_comparison_free(kp_comparison *comparison) {
  for (size_t i = 0; i < comparison->run_counts[KP_BASE] + comparison->run_counts[KP_NEW]; i++) {
    kp_sample_free(&comparison->runs[i]);
  }
  for (size_t i = 0; i < comparison->note_count; i++) {
    free(comparison->notes[i]);
  }
  free((void *)comparison->notes);
  free(comparison->runs);
  free(comparison->changes);
  kp_atlas_free(&comparison->atlas);
}

const kp_change *kp_changes_with(const kp_comparison *comparison, kp_status status) {
  const kp_change *first = comparison->changes;
  for (kp_status before = 0; before < status; before++) {
    first += comparison->status_counts[before];
  }
  return first;
}

/* A broken budget takes the place of whatever else was found of that figure. `found` has, by node,
 * the index plus one of its change in this measure. */
static void check_budget(kp_study *study, kp_measure measure, uint32_t node,
                         const uint32_t *found) {
  double budget = study->policies[node].budget[measure];
  if (isnan(budget) || study->policies[node].ignored) {
    return;
  }
  kp_change change = kp_change_of(study, node, measure, KP_REGRESSED,
                                  kp_node_levels(study, measure, node, KP_PART_MAX));
  if (!kp_exceeds(change.levels.new - budget, budget, 0)) {
    return;
  }
  change.budget = budget;
  if (found[node]) {
    kp_change *earlier = (kp_change *)study->changes.data + found[node] - 1;
    change.rank = earlier->rank;
    *earlier = change;
  } else {
    kp_study_report(study, change);
  }
}

/* A budget needs only the new runs. */
static bool check_budgets(kp_study *study, kp_measure measure) {
  uint32_t *found = calloc(study->count, sizeof *found);
  if (!found) {
    return false;
  }
  const kp_change *changes = (const kp_change *)study->changes.data;
  for (size_t i = 0; i < study->changes.size / sizeof *changes; i++) {
    found[changes[i].node] =
        changes[i].measure == measure ? (uint32_t)i + 1 : found[changes[i].node];
  }
  for (uint32_t node = 0; node < study->count; node++) {
    check_budget(study, measure, node, found);
  }
  free(found);
  return true;
}

static bool list_one_sided(kp_study *study) {
  bool *failed = calloc(study->count, sizeof *failed);
  if (!failed) {
    return false;
  }
  const kp_change *changes = (const kp_change *)study->changes.data;
  for (size_t i = 0; i < study->changes.size / sizeof *changes; i++) {
    failed[changes[i].node] |= changes[i].status == KP_REGRESSED;
  }
  for (uint32_t node = 1; node < study->count; node++) {
    const kp_study_node *n = &study->nodes[node];
    kp_measure measure = n->role == KP_ROLE_SPACE ? KP_MEASURE_PEAK : KP_MEASURE_TIME;
    if ((n->sides != KP_IN_BASE && n->sides != KP_IN_NEW) || failed[node] ||
        !study->known[measure] || n->role == KP_ROLE_IGNORED || n->role == KP_ROLE_UNSEEN ||
        (kp_node_kind(study->paths, node) == KP_KIND_DEVICE && !study->known[KP_MEASURE_GPU])) {
      continue;
    }
    kp_levels levels = kp_node_levels(study, measure, node, KP_PART_MAX);
    if (measure == KP_MEASURE_TIME && study->known[KP_MEASURE_GPU]) {
      kp_levels gpu = kp_node_levels(study, KP_MEASURE_GPU, node, KP_PART_MAX);
      measure = fabs(kp_growth(gpu)) > fabs(kp_growth(levels)) ? KP_MEASURE_GPU : measure;
      levels = measure == KP_MEASURE_GPU ? gpu : levels;
    }
    if (measure != KP_MEASURE_PEAK || kp_growth(levels) != 0) {
      kp_study_report(study, kp_change_of(study, node, measure,
                                          n->sides == KP_IN_NEW ? KP_ADDED : KP_REMOVED, levels));
    }
  }
  free(failed);
  return true;
}

typedef struct {
  const kp_study *study;
  double *ceilings; /* by node: the least weight of a regression at or beneath it */
} ordering;

static double cost_of(const kp_change *change) {
  return kp_measure_is_time(change->measure) ? fmax(0, fabs(kp_growth(change->levels))) : 0;
}

static int by_importance(const void *left, const void *right, void *context) {
  const ordering *order = context;
  const kp_change *pair[] = {left, right};
  double keys[2][5];
  for (int i = 0; i < 2; i++) {
    const kp_change *change = pair[i];
    keys[i][0] = change->status;
    keys[i][1] =
        -(change->status == KP_REGRESSED ? order->ceilings[change->node] : cost_of(change));
    keys[i][2] = order->study->nodes[change->node].height;
    keys[i][3] = change->node;
    keys[i][4] = change->measure;
  }
  for (int k = 0; k < 5; k++) {
    if (keys[0][k] != keys[1][k]) {
      return keys[0][k] < keys[1][k] ? -1 : 1;
    }
  }
  return 0;
}

static bool hand_over_changes(kp_study *study) {
  kp_comparison *c = study->comparison;
  ordering order = {study, calloc(study->count, sizeof(double))};
  if (!order.ceilings) {
    return false;
  }
  c->changes = (kp_change *)study->changes.data;
  c->change_count = study->changes.size / sizeof *c->changes;
  study->changes = (kp_buffer){0};
  for (uint32_t node = 0; node < study->count; node++) {
    order.ceilings[node] = NAN;
  }
  for (const kp_change *change = c->changes; change != c->changes + c->change_count; change++) {
    c->status_counts[change->status]++;
    if (change->status == KP_REGRESSED) {
      order.ceilings[change->node] = fmax(order.ceilings[change->node], cost_of(change));
    }
  }
  for (uint32_t node = study->count; node-- > 1;) {
    double *above = &order.ceilings[kp_node_parent(study->paths, node)];
    *above = fmin(*above, order.ceilings[node]);
  }
  if (c->changes) {
    qsort_r(c->changes, c->change_count, sizeof *c->changes, by_importance, &order);
  }
  free(order.ceilings);
  return true;
}

static void note_limits(kp_comparison *c) {
  bool time_failed = false;
  for (size_t i = 0; i < c->status_counts[KP_REGRESSED]; i++) {
    time_failed |= kp_measure_is_time(c->changes[i].measure);
  }
  if (time_failed && c->run_counts[KP_NEW] == 1) {
    kp_comparison_note(c, "One new run cannot tell a stall from a regression: run again, and give "
                          "three or more new runs.");
  }
  if (c->run_counts[KP_BASE] + c->run_counts[KP_NEW] == 2) {
    kp_comparison_note(c,
                       "With one run a side, noise is unknown. It was assumed to be a quarter of "
                       "the threshold, at most %.0f%%, plus the scatter among the nodes' changes; "
                       "counts were assumed to be exact.",
                       KP_ASSUMED_NOISE * 100);
  }
  size_t at = 0;
  for (const char *place = NULL; (place = kp_next_idle_rule(&c->atlas, &at));) {
    kp_comparison_note(c, "In the rules, %s matches nothing.", place);
  }
}

static bool judge(kp_study *study) {
  bool ok = kp_find_moves(study) && kp_judge_times(study);
  for (kp_measure measure = 0; ok && measure < KP_MEASURE_COUNT; measure++) {
    ok = (kp_measure_is_time(measure) || !study->known[measure] ||
          kp_judge_counts(study, measure)) &&
         (study->comparison->atlas.rules->path_count == 0 || check_budgets(study, measure));
  }
  return ok && list_one_sided(study) && hand_over_changes(study);
}

bool kp_comparison_judge(kp_comparison *comparison, bool force, kp_error *error) {
  if (!kp_check_runs(comparison, force, error)) {
    return false;
  }
  kp_study study = {0};
  kp_error_set(error, "out of memory");
  bool ok = kp_atlas_apply_rules(&comparison->atlas) && kp_study_open(&study, comparison) &&
            kp_check_paths(&study, error) && judge(&study);
  kp_study_close(&study);
  if (ok) {
    note_limits(comparison);
  }
  return ok && !comparison->out_of_memory;
}
