#include "kpreport/query/compare/judge.h"

#include <math.h>
#include <stdlib.h>

#include "kpreport/base/memory.h"
#include "kpreport/query/compare/steps.h"

/* A broken budget takes the place of whatever else was found of that figure. `found` has, by node,
 * the index plus one of its change in this measure. */
static void check_budget(kp_aligned_runs *aligned, kp_measure measure, uint32_t node,
                         const uint32_t *found) {
  double budget = aligned->index->limits[measure][node].budget;
  if (isnan(budget) || aligned->index->ignored[node]) {
    return;
  }
  kp_change change = kp_change_of(aligned, node, measure, KP_REGRESSED,
                                  kp_node_levels(aligned, measure, node, KP_PART_MAX));
  if (!kp_exceeds(change.levels.new - budget, budget, 0)) {
    return;
  }
  change.budget = budget;
  change.by_rule = true;
  if (found[node]) {
    kp_change *earlier = aligned->comparison->changes + found[node] - 1;
    change.rank = earlier->rank;
    *earlier = change;
  } else {
    kp_report_change(aligned, change);
  }
}

/* A budget needs only the new runs. */
static void check_budgets(kp_aligned_runs *aligned, kp_measure measure) {
  const kp_comparison *c = aligned->comparison;
  uint32_t *found = kp_xcalloc(aligned->count, sizeof *found);
  for (size_t i = 0; i < c->change_count; i++) {
    if (c->changes[i].measure == measure) {
      found[c->changes[i].node] = (uint32_t)i + 1;
    }
  }
  bool has_budget = false;
  for (uint32_t node = 0; node < aligned->count; node++) {
    check_budget(aligned, measure, node, found);
    has_budget |= !isnan(aligned->index->limits[measure][node].budget);
  }
  const kp_indexed_run *first_new = &c->runs[aligned->base_runs];
  if (has_budget && !(first_new->known[measure] && first_new->figures[measure])) {
    kp_add_note(aligned->index, "A budget is not checked, because the new runs record no %s.",
                aligned->index->measures[measure].title);
  }
  free(found);
}

static void list_one_sided(kp_aligned_runs *aligned) {
  const kp_comparison *c = aligned->comparison;
  bool *failed = kp_xcalloc(aligned->count, sizeof *failed);
  for (size_t i = 0; i < c->change_count; i++) {
    failed[c->changes[i].node] |= c->changes[i].status == KP_REGRESSED;
  }
  for (uint32_t node = 1; node < aligned->count; node++) {
    const kp_aligned_node *n = &aligned->nodes[node];
    kp_measure measure = n->role == KP_ROLE_SPACE ? KP_MEASURE_PEAK : KP_MEASURE_TIME;
    if ((n->sides != KP_IN_BASE && n->sides != KP_IN_NEW) || failed[node] ||
        !aligned->known[measure] || n->role == KP_ROLE_IGNORED || n->role == KP_ROLE_UNSEEN ||
        (kp_node_kind(aligned->paths, node) == KP_KIND_DEVICE && !aligned->known[KP_MEASURE_GPU])) {
      continue;
    }
    kp_levels levels = kp_node_levels(aligned, measure, node, KP_PART_MAX);
    if (measure == KP_MEASURE_TIME && aligned->known[KP_MEASURE_GPU]) {
      kp_levels gpu = kp_node_levels(aligned, KP_MEASURE_GPU, node, KP_PART_MAX);
      if (fabs(kp_growth(gpu)) > fabs(kp_growth(levels))) {
        measure = KP_MEASURE_GPU;
        levels = gpu;
      }
    }
    if (measure != KP_MEASURE_PEAK || kp_growth(levels) != 0) {
      kp_report_change(aligned,
                       kp_change_of(aligned, node, measure,
                                    n->sides == KP_IN_NEW ? KP_ADDED : KP_REMOVED, levels));
    }
  }
  free(failed);
}

static void note_limits(kp_comparison *c) {
  size_t runs = c->run_counts[KP_BASE] + c->run_counts[KP_NEW];
  bool all_probed = true;
  for (size_t run = 0; run < runs; run++) {
    all_probed &= !isnan(kp_rank_conditions(&c->runs[run], KP_NONE)->cpu);
  }
  if (!all_probed && !kp_comparison_is_settled(c)) {
    kp_add_note(
        &c->index,
        "Some runs do not record how the machine treated them, so less can be told from them.");
  }
  if (runs == 2) {
    kp_add_note(&c->index, "One run a side shows only large changes of time, and its counts are "
                           "taken to be exact; kpreport bench takes as many runs as are needed.");
  }
}

static void judge(kp_aligned_runs *aligned) {
  kp_find_moves(aligned);
  kp_judge_times(aligned);
  for (kp_measure measure = 0; measure < aligned->index->measure_count; measure++) {
    if (measure > KP_MEASURE_GPU && aligned->known[measure]) {
      kp_judge_counts(aligned, measure);
    }
    check_budgets(aligned, measure);
  }
  list_one_sided(aligned);
  kp_make_findings(aligned);
  note_limits(aligned->comparison);
}

bool kp_comparison_judge(kp_comparison *comparison, kp_judging how, kp_error *error) {
  if (!kp_check_runs(comparison, how.force, error)) {
    return false;
  }
  kp_match_shifted_labels(comparison);
  if (!kp_path_index_apply_rules(&comparison->index, error)) {
    return false;
  }
  kp_aligned_runs aligned;
  kp_align_runs(&aligned, comparison);
  aligned.looks = how.looks;
  bool comparable = kp_check_paths(&aligned, error) && kp_judge_efficiency(&aligned, error);
  if (comparable) {
    judge(&aligned);
  }
  kp_aligned_runs_free(&aligned);
  return comparable;
}

size_t kp_next_look(size_t runs, size_t max_runs) {
  size_t next = runs < 3 ? 3 : runs + (runs + 3) / 4;
  return next < max_runs ? next : max_runs;
}

unsigned kp_look_count(size_t max_runs) {
  unsigned looks = 0;
  for (size_t runs = 0; runs < max_runs; runs = kp_next_look(runs, max_runs)) {
    looks++;
  }
  return looks;
}
