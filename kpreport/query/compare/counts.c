/* Judges what has little or no noise: calls, allocations, bytes and peak memory. */
#include <math.h>
#include <stdlib.h>

#include "kpreport/base/memory.h"
#include "kpreport/query/compare/steps.h"

static const double alpha = 0.004;
/* The deviation between runs to go by, for a count that varies and for a time. */
static const double count_deviation = 0.03;
static const double time_deviation = 0.25;
/* Generous prices, in nanoseconds, for judging whether more of something could cost time. */
static const double price_of_a_byte = 1;
static const double price_of_a_wait = 2e4; /* an MPI call or a fence, without its waiting */
static const double price_of_a_host_allocation = 1e4;
static const double price_of_a_device_allocation = 1e5;

typedef struct {
  kp_aligned_runs *aligned;
  kp_measure measure;
  kp_levels total;   /* of all nodes, on the mean rank */
  size_t changed;    /* how many nodes differ at all */
  uint8_t *statuses; /* by node, plus one, of the changes found or inherited */
} count_tests;

/* How often a region is entered matters only if nothing inside it is counted. */
static bool is_gated(const count_tests *counts, uint32_t node) {
  const kp_aligned_node *n = &counts->aligned->nodes[node];
  kp_kind kind = kp_node_kind(counts->aligned->paths, node);
  if (n->role == KP_ROLE_IGNORED || n->role == KP_ROLE_UNSEEN) {
    return false;
  }
  if (counts->aligned->index->limits[counts->measure][node].source == KP_FROM_RULE_FOR_THIS_PATH) {
    return true;
  }
  if (n->role == KP_ROLE_POLL) {
    return false;
  }
  return counts->measure != KP_MEASURE_CALLS || (kind != KP_KIND_ROOT && kind != KP_KIND_MARK &&
                                                 (kind != KP_KIND_REGION || n->height == 0));
}

/* Whether a gain is more than what left other nodes. The calls and bytes of a new label are part of
 * its time, which is judged as new work. */
static bool is_real_gain(const count_tests *counts, const kp_change *change, double threshold) {
  double gain =
      kp_growth(kp_item_levels(counts->aligned, counts->measure, change->node, KP_PART_MEAN));
  bool had_some = change->levels.base > 0;
  if (counts->measure == KP_MEASURE_CALLS || counts->measure == KP_MEASURE_BYTES) {
    return had_some;
  }
  if (counts->measure == KP_MEASURE_PEAK && had_some) {
    return true;
  }
  return kp_growth(counts->total) >= gain / 2 &&
         (had_some ||
          kp_exceeds(fmin(gain, kp_growth(counts->total)), counts->total.base, threshold));
}

/* The most time that a count's growth can have cost. */
static double time_at_stake(const kp_aligned_runs *aligned, const kp_change *change) {
  double gain = kp_growth(change->levels);
  kp_levels time = kp_item_levels(aligned, KP_MEASURE_TIME, change->node, KP_PART_MAX);
  if (change->measure == KP_MEASURE_ALLOCS) {
    bool on_host = aligned->comparison->runs[aligned->base_runs].timing == KP_TIMING_HOST;
    return fmin(time.new,
                gain * (on_host ? price_of_a_host_allocation : price_of_a_device_allocation));
  }
  kp_levels gpu = kp_item_levels(aligned, KP_MEASURE_GPU, change->node, KP_PART_MAX);
  if (kp_growth(gpu) > kp_growth(time)) {
    time = gpu;
  }
  double stake = fmin(kp_growth(time), time.new *gain / change->levels.new);
  if (aligned->nodes[change->node].role == KP_ROLE_WAIT) {
    stake = fmin(stake, kp_growth(aligned->wall));
    stake = fmin(stake, change->measure == KP_MEASURE_CALLS ? gain * price_of_a_wait : INFINITY);
  }
  return change->measure == KP_MEASURE_BYTES ? fmin(stake, gain * price_of_a_byte) : stake;
}

/* Whether the growth can reach --min-share of the run's time or of its memory. Of a metric that a
 * run describes, the gate knows only how it compares with that metric's total. */
static bool can_matter(const count_tests *counts, const kp_change *change) {
  const kp_aligned_runs *aligned = counts->aligned;
  if (counts->measure < KP_MEASURE_PEAK) {
    return kp_is_costly(aligned, (kp_levels){0, time_at_stake(aligned, change)});
  }
  double whole = counts->total.base;
  if (counts->measure == KP_MEASURE_PEAK) {
    whole = fmax(whole, aligned->comparison->runs[0].resident_bytes);
  }
  return kp_growth(change->levels) >= whole * aligned->index->rules->min_share;
}

static kp_status direction(const count_tests *counts, const kp_change *change, kp_levels levels) {
  double threshold = kp_threshold(counts->aligned, counts->measure, change->node);
  if (kp_exceeds(kp_growth(levels), levels.base, threshold)) {
    if (change->by_rule) {
      return KP_REGRESSED;
    }
    if (!is_real_gain(counts, change, threshold)) {
      return KP_UNCHANGED;
    }
    return can_matter(counts, change) ? KP_REGRESSED : KP_NOTED;
  }
  bool fell = kp_exceeds(-kp_growth(levels), levels.base, threshold) &&
              counts->aligned->nodes[change->node].sides != KP_IN_BASE &&
              (counts->measure != KP_MEASURE_ALLOCS || kp_growth(counts->total) < 0);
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

/* The runs' values are in the scratch of the aligned runs. */
static void judge_varying(count_tests *counts, kp_change change) {
  const kp_aligned_runs *aligned = counts->aligned;
  kp_observation *runs = kp_xcalloc(aligned->runs, sizeof *runs);
  for (size_t run = 0; run < aligned->runs; run++) {
    runs[run].value = kp_floored_log(aligned->scratch[run], change.levels);
  }
  double deviation = change.info->unit == KP_UNIT_NS ? time_deviation : count_deviation;
  kp_evidence evidence = kp_weigh(&(kp_observations){
      runs, aligned->base_runs, aligned->runs - aligned->base_runs, deviation, 0});
  free(runs);
  double own_alpha = alpha / fmax(1, (double)counts->changed) / aligned->looks;
  change.status = direction(counts, &change, change.levels);
  bool agrees = (evidence.difference > 0) == (change.status != KP_IMPROVED);
  if (agrees && kp_chance(&evidence) < own_alpha) {
    report(counts, change);
  } else if (change.status == KP_REGRESSED) {
    kp_mark_noisy(aligned, &change, &evidence, own_alpha);
    report(counts, change);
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
  if (sorted[0] != sorted[aligned->base_runs - 1] || change.info->unit == KP_UNIT_NS) {
    judge_varying(counts, change);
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

void kp_judge_counts(kp_aligned_runs *aligned, kp_measure measure) {
  count_tests counts = {aligned, measure, .statuses = kp_xcalloc(aligned->count, 1)};
  for (uint32_t node = 0; node < aligned->count; node++) {
    if (is_gated(&counts, node)) {
      kp_levels levels = kp_node_levels(aligned, measure, node, KP_PART_MEAN);
      counts.total.base += fmax(0, levels.base);
      counts.total.new += fmax(0, levels.new);
      counts.changed += levels.new != levels.base;
    }
  }
  for (uint32_t node = 0; node < aligned->count; node++) {
    if (aligned->nodes[node].leader == node && is_gated(&counts, node)) {
      judge_item(&counts, node);
    }
  }

  free(counts.statuses);
}
