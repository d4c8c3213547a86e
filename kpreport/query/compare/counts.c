/* Judges what has little or no noise: calls, allocations, bytes and peak memory. */
#include <math.h>
#include <stdlib.h>

#include "kpreport/query/compare/study.h"

static const double alpha = 0.004;
/* Work that had no calls before fails on their number only from this many on. */
static const double fewest_fresh_calls = 10;

typedef struct {
  kp_study *study;
  kp_measure measure;
  kp_levels totals[KP_KIND_COUNT]; /* by pool, of the mean rank */
  kp_buffer changes;               /* those that vary among the base runs */
  kp_buffer series;
  uint8_t *statuses; /* by node, plus one, of the changes found or inherited */
} judge;

/* The nodes among which a count may move without growing. */
static kp_kind pool_of(const judge *j, uint32_t node) {
  kp_kind kind = kp_node_kind(j->study->paths, node);
  return j->measure == KP_MEASURE_ALLOCS ? KP_KIND_ROOT
         : kp_kind_is_kernel(kind)       ? KP_KIND_FOR
                                         : kind;
}

/* How often a region is entered matters only if nothing inside it is counted. */
static bool is_gated(const judge *j, uint32_t node) {
  const kp_study_node *n = &j->study->nodes[node];
  kp_kind kind = kp_node_kind(j->study->paths, node);
  if (n->role == KP_ROLE_IGNORED || n->role == KP_ROLE_POLL || n->role == KP_ROLE_UNSEEN) {
    return false;
  }
  return j->measure != KP_MEASURE_CALLS || (kind != KP_KIND_ROOT && kind != KP_KIND_MARK &&
                                            (kind != KP_KIND_REGION || n->height == 0));
}

/* Whether a gain is more than counts that left other nodes. */
static bool is_real_gain(const judge *j, const kp_change *change, double threshold) {
  kp_kind pool = pool_of(j, change->node);
  kp_levels total = j->totals[pool];
  double gain = kp_growth(kp_item_levels(j->study, j->measure, change->node, KP_PART_MEAN));
  if (change->levels.base > 0) {
    return j->measure != KP_MEASURE_ALLOCS || kp_growth(total) >= gain / 2;
  }
  if (j->study->old_base || kp_growth(total) < gain / 2) {
    return false;
  }
  if (j->measure != KP_MEASURE_CALLS) {
    return kp_exceeds(fmin(gain, kp_growth(total)), total.base, threshold);
  }
  /* One new kernel beside one old one is a matter for its time. */
  bool doubled = pool == KP_KIND_FOR ? gain > total.base : gain >= total.base;
  return pool != KP_KIND_REGION && pool != KP_KIND_MPI && doubled &&
         kp_growth(total) >= total.base && change->levels.new >= fewest_fresh_calls;
}

static kp_status direction(const judge *j, const kp_change *change, kp_levels levels) {
  double threshold = j->study->policies[change->node].threshold[j->measure];
  if (kp_exceeds(kp_growth(levels), levels.base, threshold)) {
    return is_real_gain(j, change, threshold) ? KP_REGRESSED : KP_UNCHANGED;
  }
  bool fell = kp_exceeds(-kp_growth(levels), levels.base, threshold) &&
              j->study->nodes[change->node].sides != KP_IN_BASE &&
              (j->measure != KP_MEASURE_ALLOCS || kp_growth(j->totals[KP_KIND_ROOT]) < 0);
  return fell ? KP_IMPROVED : KP_UNCHANGED;
}

/* The calls inside a kernel or copy follow from its own. */
static void report(judge *j, kp_change change) {
  const kp_profile *paths = j->study->paths;
  uint32_t parent = kp_node_parent(paths, change.node);
  bool follows = j->measure == KP_MEASURE_CALLS && j->statuses[parent] == change.status + 1;
  j->statuses[change.node] = (uint8_t)(change.status + 1);
  if (change.status != KP_UNCHANGED && !follows) {
    kp_study_report(j->study, change);
  }
}

static bool judge_item(judge *j, uint32_t item) {
  kp_study *study = j->study;
  kp_change change = kp_change_of(study, item, j->measure, KP_UNCHANGED,
                                  kp_item_levels(study, j->measure, item, KP_PART_MAX));
  double *sorted = study->scratch;
  if (isnan(kp_growth(change.levels))) {
    return true;
  }
  if (sorted[0] != sorted[study->base_runs - 1]) {
    kp_series_logs(study, sorted, change.levels);
    return kp_buffer_append(&j->changes, &change, sizeof change) &&
           kp_buffer_append(&j->series, sorted, study->runs * sizeof *sorted);
  }
  /* Most new runs must show a rise; all of them, if one base run cannot show that it is exact. */
  size_t low = study->base_runs > 1 ? (study->runs - study->base_runs - 1) / 2 : 0;
  kp_levels levels = change.levels;
  if (levels.new > levels.base) {
    levels.new = fmax(levels.base, sorted[study->base_runs + low]);
  }
  change.status = direction(j, &change, levels);
  report(j, change);
  return true;
}

static bool judge_varying(judge *j) {
  kp_study *study = j->study;
  size_t count = j->changes.size / sizeof(kp_change);
  kp_family family = {(double *)j->series.data,
                      count,
                      study->base_runs,
                      study->runs - study->base_runs,
                      false,
                      INFINITY,
                      NULL};
  kp_evidence *evidence = calloc(count + 1, sizeof *evidence);
  bool ok = evidence && kp_weigh(&family, evidence);
  for (size_t i = 0; ok && i < count; i++) {
    kp_change change = ((kp_change *)j->changes.data)[i];
    change.status = direction(j, &change, change.levels);
    bool agrees = (evidence[i].difference > 0) == (change.status == KP_REGRESSED);
    if (!agrees || kp_chance(&evidence[i], evidence[i].difference) >= alpha / (double)count) {
      if (change.status != KP_REGRESSED) {
        continue;
      }
      kp_mark_noisy(study, &change, &evidence[i], alpha / (double)count);
    }
    report(j, change);
  }
  free(evidence);
  return ok;
}

bool kp_judge_counts(kp_study *study, kp_measure measure) {
  judge j = {study, measure, .statuses = calloc(study->count, 1)};
  bool ok = j.statuses;
  for (uint32_t node = 0; node < study->count; node++) {
    if (is_gated(&j, node)) {
      kp_levels levels = kp_node_levels(study, measure, node, KP_PART_MEAN);
      j.totals[pool_of(&j, node)].base += fmax(0, levels.base);
      j.totals[pool_of(&j, node)].new += fmax(0, levels.new);
    }
  }
  for (uint32_t node = 0; ok && node < study->count; node++) {
    if (study->nodes[node].leader == node && is_gated(&j, node)) {
      ok = judge_item(&j, node);
    }
  }
  ok = ok && judge_varying(&j);
  free(j.statuses);
  free(j.changes.data);
  free(j.series.data);
  return ok;
}
