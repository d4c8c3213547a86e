/* Judges what has little or no noise: calls, allocations, bytes and peak memory. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kpreport/base/memory.h"
#include "kpreport/query/compare/steps.h"

static const double alpha = 0.004;
/* Work that had no calls before fails on their number only from this many on. */
static const double fewest_fresh_calls = 10;

typedef struct {
  kp_aligned_runs *aligned;
  kp_measure measure;
  kp_levels totals[KP_KIND_COUNT]; /* by family, of the mean rank */
  kp_change *varying;              /* the counts that vary among the base runs */
  size_t varying_count;
  double *logs;      /* of those, by run */
  uint8_t *statuses; /* by node, plus one, of the changes found or inherited */
} count_tests;

/* The nodes among which a count may move without growing. */
static kp_kind family_of(const count_tests *counts, uint32_t node) {
  kp_kind kind = kp_node_kind(counts->aligned->paths, node);
  if (counts->measure == KP_MEASURE_ALLOCS) {
    return KP_KIND_ROOT;
  }
  return kp_kind_is_kernel(kind) ? KP_KIND_FOR : kind;
}

/* How often a region is entered matters only if nothing inside it is counted. */
static bool is_gated(const count_tests *counts, uint32_t node) {
  const kp_aligned_node *n = &counts->aligned->nodes[node];
  kp_kind kind = kp_node_kind(counts->aligned->paths, node);
  if (n->role == KP_ROLE_IGNORED || n->role == KP_ROLE_POLL || n->role == KP_ROLE_UNSEEN) {
    return false;
  }
  return counts->measure != KP_MEASURE_CALLS || (kind != KP_KIND_ROOT && kind != KP_KIND_MARK &&
                                                 (kind != KP_KIND_REGION || n->height == 0));
}

/* Whether a gain is more than counts that left other nodes. */
static bool is_real_gain(const count_tests *counts, const kp_change *change, double threshold) {
  kp_kind family = family_of(counts, change->node);
  kp_levels total = counts->totals[family];
  double gain =
      kp_growth(kp_item_levels(counts->aligned, counts->measure, change->node, KP_PART_MEAN));
  if (change->levels.base > 0) {
    return counts->measure != KP_MEASURE_ALLOCS || kp_growth(total) >= gain / 2;
  }
  if (kp_growth(total) < gain / 2) {
    return false;
  }
  if (counts->measure != KP_MEASURE_CALLS) {
    return kp_exceeds(fmin(gain, kp_growth(total)), total.base, threshold);
  }
  /* One new kernel beside one old one is a matter for its time. */
  bool doubled = family == KP_KIND_FOR ? gain > total.base : gain >= total.base;
  return family != KP_KIND_REGION && family != KP_KIND_MPI && doubled &&
         kp_growth(total) >= total.base && change->levels.new >= fewest_fresh_calls;
}

static kp_status direction(const count_tests *counts, const kp_change *change, kp_levels levels) {
  double threshold = kp_threshold(counts->aligned, counts->measure, change->node);
  if (kp_exceeds(kp_growth(levels), levels.base, threshold)) {
    return is_real_gain(counts, change, threshold) ? KP_REGRESSED : KP_UNCHANGED;
  }
  bool fell = kp_exceeds(-kp_growth(levels), levels.base, threshold) &&
              counts->aligned->nodes[change->node].sides != KP_IN_BASE &&
              (counts->measure != KP_MEASURE_ALLOCS || kp_growth(counts->totals[KP_KIND_ROOT]) < 0);
  return fell ? KP_IMPROVED : KP_UNCHANGED;
}

/* The calls inside a kernel or copy follow from its own. */
static void report(count_tests *counts, kp_change change) {
  const kp_profile *paths = counts->aligned->paths;
  uint32_t parent = kp_node_parent(paths, change.node);
  bool follows =
      counts->measure == KP_MEASURE_CALLS && counts->statuses[parent] == change.status + 1;
  counts->statuses[change.node] = (uint8_t)(change.status + 1);
  if (change.status != KP_UNCHANGED && !follows) {
    kp_report_change(counts->aligned, change);
  }
}

static void judge_item(count_tests *counts, uint32_t item) {
  kp_aligned_runs *aligned = counts->aligned;
  kp_change change = kp_change_of(aligned, item, counts->measure, KP_UNCHANGED,
                                  kp_item_levels(aligned, counts->measure, item, KP_PART_MAX));
  double *sorted = aligned->scratch;
  if (isnan(kp_growth(change.levels))) {
    return;
  }
  if (sorted[0] != sorted[aligned->base_runs - 1]) {
    kp_series_logs(aligned, sorted, change.levels);
    size_t size = aligned->runs * sizeof *sorted;
    counts->varying = kp_xgrow(counts->varying, counts->varying_count, sizeof change);
    counts->logs = kp_xgrow(counts->logs, counts->varying_count, size);
    memcpy(counts->logs + counts->varying_count * aligned->runs, sorted, size);
    counts->varying[counts->varying_count++] = change;
    return;
  }
  /* Most new runs must show a rise; all of them, if one base run cannot show that it is exact. */
  size_t low = aligned->base_runs > 1 ? (aligned->runs - aligned->base_runs - 1) / 2 : 0;
  kp_levels levels = change.levels;
  if (levels.new > levels.base) {
    levels.new = fmax(levels.base, sorted[aligned->base_runs + low]);
  }
  change.status = direction(counts, &change, levels);
  report(counts, change);
}

static void judge_varying(count_tests *counts) {
  kp_aligned_runs *aligned = counts->aligned;
  size_t count = counts->varying_count;
  kp_family family = {
      counts->logs, count, aligned->base_runs, aligned->runs - aligned->base_runs, false,
      INFINITY,     NULL};
  kp_evidence *evidence = kp_xcalloc(count, sizeof *evidence);
  kp_weigh(&family, evidence);
  for (size_t i = 0; i < count; i++) {
    kp_change change = counts->varying[i];
    change.status = direction(counts, &change, change.levels);
    bool agrees = (evidence[i].difference > 0) == (change.status == KP_REGRESSED);
    if (!agrees || kp_chance(&evidence[i], evidence[i].difference) >= alpha / (double)count) {
      if (change.status != KP_REGRESSED) {
        continue;
      }
      kp_mark_noisy(aligned, &change, &evidence[i], alpha / (double)count);
    }
    report(counts, change);
  }
  free(evidence);
}

void kp_judge_counts(kp_aligned_runs *aligned, kp_measure measure) {
  count_tests counts = {aligned, measure, .statuses = kp_xcalloc(aligned->count, 1)};
  for (uint32_t node = 0; node < aligned->count; node++) {
    if (is_gated(&counts, node)) {
      kp_levels levels = kp_node_levels(aligned, measure, node, KP_PART_MEAN);
      counts.totals[family_of(&counts, node)].base += fmax(0, levels.base);
      counts.totals[family_of(&counts, node)].new += fmax(0, levels.new);
    }
  }
  for (uint32_t node = 0; node < aligned->count; node++) {
    if (aligned->nodes[node].leader == node && is_gated(&counts, node)) {
      judge_item(&counts, node);
    }
  }
  judge_varying(&counts);
  free(counts.statuses);
  free(counts.varying);
  free(counts.logs);
}
