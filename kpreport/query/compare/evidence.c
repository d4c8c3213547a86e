#include "kpreport/query/compare/evidence.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kpreport/base/memory.h"

/* The chance of any false alarm through each view, shared among the items; wall time has its own.
 */
static const double view_alphas[KP_VIEW_COUNT] = {0.003, 0.002, 0.002};
static const double wall_alpha = 0.002;
enum { FEWEST_REFERENCE_NODES = 5 };

double kp_test_alpha(const kp_time_tests *times, const kp_test *test, kp_view view) {
  bool is_wall = test->change.node == KP_ROOT && test != &times->new_work;
  double alpha = is_wall ? wall_alpha : view_alphas[view] / fmax(1, (double)times->test_count - 1);
  return alpha / times->aligned->looks;
}

bool kp_is_significant(const kp_time_tests *times, const kp_test *test, double threshold,
                       int sign) {
  double least = sign > 0 ? log1p(threshold) : -log1p(-fmin(threshold, 0.9));
  double level = sign * test->views[KP_VIEW_LEVEL].difference;
  /* Logarithms have a floor, so past it the medians alone say whether the threshold is passed. */
  if (!(level > fmin(least, 2)) ||
      !kp_exceeds(sign * kp_growth(test->change.levels), test->change.levels.base,
                  fmin(threshold, sign > 0 ? INFINITY : 0.9))) {
    return false;
  }
  for (kp_view view = 0; view < KP_VIEW_COUNT; view++) {
    const kp_evidence *evidence = &test->views[view];
    double difference = fmin(level, sign * evidence->difference);
    if (evidence->error > 0 && difference > fmin(least, 2) / (view == KP_VIEW_SKEW ? 2 : 1) &&
        kp_chance(evidence, difference) < kp_test_alpha(times, test, view)) {
      return true;
    }
  }
  return false;
}

static void fill_logs(const kp_time_tests *times, const kp_test *test, kp_part part, double *logs) {
  const kp_aligned_runs *aligned = times->aligned;
  kp_levels levels = kp_item_levels(aligned, times->measure, test->change.node, part);
  for (size_t run = 0; run < aligned->runs; run++) {
    logs[run] = kp_item_figures(aligned, times->measure, test->change.node, run).parts[part];
  }
  kp_series_logs(aligned, logs, levels);
}

static bool is_work(const kp_time_tests *times, const kp_test *test) {
  return test->change.node != KP_ROOT && test->change.levels.base > 0 &&
         times->aligned->nodes[test->change.node].role == KP_ROLE_WORK;
}

/* Items that mostly hold others have no vote on noise, or one kernel would have its ancestors' too.
 */
static bool has_vote(const kp_time_tests *times, const kp_test *test) {
  const kp_timed_node *node = &times->nodes[test->change.node];
  return is_work(times, test) && node->own.new > node->time.new / 2;
}

/* Each run's pace: how much slower than their base level most items were in it. */
static bool find_pace(const kp_time_tests *times, const double *logs, double *pace, double *votes) {
  size_t runs = times->aligned->runs;
  for (size_t run = 0; run < runs; run++) {
    size_t count = 0;
    for (size_t i = 0; i < times->test_count; i++) {
      const kp_test *test = &times->tests[i];
      if (has_vote(times, test)) {
        votes[count++] = logs[i * runs + run] - log(test->change.levels.base);
      }
    }
    pace[run] = count ? kp_median(votes, count) : 0;
    if (count < FEWEST_REFERENCE_NODES) {
      return false;
    }
  }
  return true;
}

typedef struct {
  kp_time_tests *times;
  double *logs; /* by test and run, and then the pool's */
  double *pace;
  double *values;
  kp_evidence *evidence;
  kp_test **members;
  bool *votes;
} gatherer;

/* Writes the test's series in a view, or is false if it has none. */
static bool fill_view(const gatherer *g, size_t index, kp_view view, double *series) {
  const kp_time_tests *times = g->times;
  const kp_aligned_runs *aligned = times->aligned;
  const kp_test *test = index < times->test_count ? &times->tests[index] : NULL;
  if (view != KP_VIEW_LEVEL && (!test || !is_work(times, test))) {
    return false;
  }
  if (view == KP_VIEW_SKEW) {
    fill_logs(times, test, KP_PART_MEAN, series);
  }
  for (size_t run = 0; run < aligned->runs; run++) {
    double yardstick = view == KP_VIEW_SKEW       ? series[run]
                       : view == KP_VIEW_RELATIVE ? g->pace[run]
                                                  : 0;
    series[run] = g->logs[index * aligned->runs + run] - yardstick;
  }
  return true;
}

static void weigh_view(gatherer *g, kp_view view, double shared_variance) {
  kp_time_tests *times = g->times;
  const kp_aligned_runs *aligned = times->aligned;
  kp_family family = {g->values,
                      0,
                      aligned->base_runs,
                      aligned->runs - aligned->base_runs,
                      view == KP_VIEW_LEVEL,
                      shared_variance,
                      g->votes};
  for (size_t i = 0; i < times->test_count + (times->new_work.change.levels.new > 0); i++) {
    if (fill_view(g, i, view, g->values + family.count * aligned->runs)) {
      g->votes[family.count] = i < times->test_count && has_vote(times, &times->tests[i]);
      g->members[family.count++] = i < times->test_count ? &times->tests[i] : &times->new_work;
    }
  }
  kp_weigh(&family, g->evidence);
  for (size_t i = 0; i < family.count; i++) {
    g->members[i]->views[view] = g->evidence[i];
  }
}

void kp_gather_evidence(kp_time_tests *times) {
  const kp_aligned_runs *aligned = times->aligned;
  size_t runs = aligned->runs;
  size_t count = times->test_count + 1;
  gatherer g = {times,
                kp_xcalloc(count * runs, sizeof(double)),
                kp_xcalloc(runs, sizeof(double)),
                kp_xcalloc(count * runs, sizeof(double)),
                kp_xcalloc(count, sizeof(kp_evidence)),
                (kp_test **)kp_xcalloc(count, sizeof(kp_test *)),
                kp_xcalloc(count, sizeof(bool))};
  for (size_t i = 0; i < times->test_count; i++) {
    fill_logs(times, &times->tests[i], KP_PART_MAX, g.logs + i * runs);
  }
  memcpy(g.logs + times->test_count * runs, times->new_work_series, runs * sizeof(double));
  kp_series_logs(aligned, g.logs + times->test_count * runs, times->new_work.change.levels);
  bool paced = find_pace(times, g.logs, g.pace, g.values);
  /* Too few items to tell a pace may share all of their noise. */
  double shared =
      paced ? kp_pooled_variance(g.pace, aligned->base_runs, runs - aligned->base_runs) : INFINITY;
  weigh_view(&g, KP_VIEW_LEVEL, shared);
  if (paced) {
    weigh_view(&g, KP_VIEW_RELATIVE, 0);
  }
  weigh_view(&g, KP_VIEW_SKEW, paced ? 0 : INFINITY);
  free(g.logs);
  free(g.pace);
  free(g.votes);
  free(g.values);
  free(g.evidence);
  free((void *)g.members);
}

uint32_t kp_usual_rank(const kp_aligned_runs *aligned, kp_measure measure, uint32_t item,
                       bool slowest) {
  size_t count = aligned->runs - aligned->base_runs;
  for (size_t i = 0; i < count; i++) {
    kp_over_ranks figures = kp_item_figures(aligned, measure, item, aligned->base_runs + i);
    aligned->scratch[i] = slowest ? figures.max_rank : figures.min_rank;
  }
  kp_sort_doubles(aligned->scratch, count);
  size_t votes = 0;
  for (size_t i = 0; i < count; i++) {
    votes += aligned->scratch[i] == aligned->scratch[count / 2];
  }
  return 2 * votes > count ? (uint32_t)aligned->scratch[count / 2] : KP_NONE;
}

/* The mean or the variance of all ranks but the slowest, which a stat determines. */
static kp_levels other_ranks(const kp_aligned_runs *aligned, kp_measure measure, uint32_t item,
                             bool variance) {
  for (size_t run = 0; run < aligned->runs; run++) {
    kp_over_ranks figures = kp_item_figures(aligned, measure, item, run);
    double ranks = aligned->comparison->runs[run].ranks_present;
    double lead = figures.parts[KP_PART_MAX] - figures.parts[KP_PART_MEAN];
    aligned->scratch[run] =
        ranks < 2  ? NAN
        : variance ? ranks / (ranks - 1) *
                         (pow(figures.parts[KP_PART_STDDEV], 2) - lead * lead / (ranks - 1))
                   : figures.parts[KP_PART_MEAN] - lead / (ranks - 1);
  }
  return kp_series_levels(aligned, aligned->scratch);
}

uint32_t kp_lone_rank(const kp_aligned_runs *aligned, kp_measure measure, uint32_t item) {
  kp_levels slowest = kp_item_levels(aligned, measure, item, KP_PART_MAX);
  kp_levels others = other_ranks(aligned, measure, item, false);
  double ranks = aligned->comparison->runs[aligned->base_runs].ranks_present;
  double loss = kp_growth(slowest);
  /* The others grew by less than half as much, and a second slow rank would have scattered them. */
  double allowed =
      others.base > 1 ? others.base * (sqrt(slowest.new / slowest.base) - 1) : loss / 20 / ranks;
  double scatter = loss * fmax(0.15, 0.6 * sqrt(fmax(0, ranks - 2)) / (ranks - 1));
  bool lone = kp_growth(others) < allowed &&
              !(kp_growth(other_ranks(aligned, measure, item, true)) > scatter * scatter);
  return lone ? kp_usual_rank(aligned, measure, item, true) : KP_NONE;
}
