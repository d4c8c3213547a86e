/* From each run's times to evidence that an item slowed, and on which rank. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kpreport/query/compare/trial.h"

/* The chance of any false alarm through each view, shared among the items; wall time has its own.
 */
static const double view_alphas[KP_VIEW_COUNT] = {0.003, 0.002, 0.002};
static const double wall_alpha = 0.002;
enum { FEWEST_PACEMAKERS = 5 };

double kp_test_alpha(const kp_trial *trial, const kp_test *test, kp_view view) {
  return test->change.node == KP_ROOT && test != &trial->pool
             ? wall_alpha
             : view_alphas[view] / fmax(1, (double)trial->test_count - 1);
}

bool kp_is_significant(const kp_trial *trial, const kp_test *test, double threshold, int sign) {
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
        kp_chance(evidence, difference) < kp_test_alpha(trial, test, view)) {
      return true;
    }
  }
  return false;
}

static void fill_logs(const kp_trial *trial, const kp_test *test, kp_part part, double *logs) {
  const kp_study *study = trial->study;
  kp_levels levels = kp_item_levels(study, trial->measure, test->change.node, part);
  for (size_t run = 0; run < study->runs; run++) {
    logs[run] = kp_item_figures(study, trial->measure, test->change.node, run).parts[part];
  }
  kp_series_logs(study, logs, levels);
}

static bool is_work(const kp_trial *trial, const kp_test *test) {
  return test->change.node != KP_ROOT && test->change.levels.base > 0 &&
         trial->study->nodes[test->change.node].role == KP_ROLE_WORK;
}

/* Items that mostly hold others have no vote on noise, or one kernel would have its ancestors' too.
 */
static bool has_vote(const kp_trial *trial, const kp_test *test) {
  const kp_trial_node *node = &trial->nodes[test->change.node];
  return is_work(trial, test) && node->own.new > node->time.new / 2;
}

/* Each run's pace: how much slower than their base level most items were in it. */
static bool find_pace(const kp_trial *trial, const double *logs, double *pace, double *votes) {
  size_t runs = trial->study->runs;
  for (size_t run = 0; run < runs; run++) {
    size_t count = 0;
    for (size_t i = 0; i < trial->test_count; i++) {
      const kp_test *test = &trial->tests[i];
      if (has_vote(trial, test)) {
        votes[count++] = logs[i * runs + run] - log(test->change.levels.base);
      }
    }
    pace[run] = count ? kp_median(votes, count) : 0;
    if (count < FEWEST_PACEMAKERS) {
      return false;
    }
  }
  return true;
}

typedef struct {
  kp_trial *trial;
  double *logs; /* by test and run, and then the pool's */
  double *pace;
  double *values;
  kp_evidence *evidence;
  kp_test **members;
  bool *votes;
} gatherer;

/* Writes the test's series in a view, or is false if it has none. */
static bool fill_view(const gatherer *g, size_t index, kp_view view, double *series) {
  const kp_trial *trial = g->trial;
  const kp_study *study = trial->study;
  const kp_test *test = index < trial->test_count ? &trial->tests[index] : NULL;
  if (view != KP_VIEW_LEVEL && (!test || !is_work(trial, test))) {
    return false;
  }
  if (view == KP_VIEW_SKEW) {
    fill_logs(trial, test, KP_PART_MEAN, series);
  }
  for (size_t run = 0; run < study->runs; run++) {
    double yardstick = view == KP_VIEW_SKEW       ? series[run]
                       : view == KP_VIEW_RELATIVE ? g->pace[run]
                                                  : 0;
    series[run] = g->logs[index * study->runs + run] - yardstick;
  }
  return true;
}

static bool weigh_view(gatherer *g, kp_view view, double shared_variance) {
  kp_trial *trial = g->trial;
  const kp_study *study = trial->study;
  kp_family family = {g->values,
                      0,
                      study->base_runs,
                      study->runs - study->base_runs,
                      view == KP_VIEW_LEVEL,
                      shared_variance,
                      g->votes};
  for (size_t i = 0; i < trial->test_count + (trial->pool.change.levels.new > 0); i++) {
    if (fill_view(g, i, view, g->values + family.count * study->runs)) {
      g->votes[family.count] = i < trial->test_count && has_vote(trial, &trial->tests[i]);
      g->members[family.count++] = i < trial->test_count ? &trial->tests[i] : &trial->pool;
    }
  }
  if (!kp_weigh(&family, g->evidence)) {
    return false;
  }
  for (size_t i = 0; i < family.count; i++) {
    g->members[i]->views[view] = g->evidence[i];
  }
  return true;
}

bool kp_gather_evidence(kp_trial *trial) {
  const kp_study *study = trial->study;
  size_t runs = study->runs;
  size_t count = trial->test_count + 1;
  gatherer g = {trial,
                calloc(count * runs, sizeof(double)),
                calloc(runs, sizeof(double)),
                calloc(count * runs, sizeof(double)),
                calloc(count, sizeof(kp_evidence)),
                (kp_test **)calloc(count, sizeof(kp_test *)),
                calloc(count, sizeof(bool))};
  bool ok = g.logs && g.pace && g.values && g.evidence && g.members && g.votes;
  if (ok) {
    for (size_t i = 0; i < trial->test_count; i++) {
      fill_logs(trial, &trial->tests[i], KP_PART_MAX, g.logs + i * runs);
    }
    memcpy(g.logs + trial->test_count * runs, trial->pool_series, runs * sizeof(double));
    kp_series_logs(study, g.logs + trial->test_count * runs, trial->pool.change.levels);
    bool paced = find_pace(trial, g.logs, g.pace, g.values);
    /* Too few items to tell a pace may share all of their noise. */
    double shared =
        paced ? kp_pooled_variance(g.pace, study->base_runs, runs - study->base_runs) : INFINITY;
    ok = weigh_view(&g, KP_VIEW_LEVEL, shared) && (!paced || weigh_view(&g, KP_VIEW_RELATIVE, 0)) &&
         weigh_view(&g, KP_VIEW_SKEW, paced ? 0 : INFINITY);
  }
  free(g.logs);
  free(g.pace);
  free(g.votes);
  free(g.values);
  free(g.evidence);
  free((void *)g.members);
  return ok;
}

uint32_t kp_usual_rank(const kp_study *study, kp_measure measure, uint32_t item, bool slowest) {
  size_t count = study->runs - study->base_runs;
  for (size_t i = 0; i < count; i++) {
    kp_figures figures = kp_item_figures(study, measure, item, study->base_runs + i);
    study->scratch[i] = slowest ? figures.max_rank : figures.min_rank;
  }
  kp_median(study->scratch, count);
  size_t votes = 0;
  for (size_t i = 0; i < count; i++) {
    votes += study->scratch[i] == study->scratch[count / 2];
  }
  return 2 * votes > count ? (uint32_t)study->scratch[count / 2] : KP_NONE;
}

/* The mean or the variance of all ranks but the slowest, which a stat determines. */
static kp_levels other_ranks(const kp_study *study, kp_measure measure, uint32_t item,
                             bool variance) {
  for (size_t run = 0; run < study->runs; run++) {
    kp_figures figures = kp_item_figures(study, measure, item, run);
    double ranks = study->comparison->runs[run].ranks_present;
    double lead = figures.parts[KP_PART_MAX] - figures.parts[KP_PART_MEAN];
    study->scratch[run] =
        ranks < 2  ? NAN
        : variance ? ranks / (ranks - 1) *
                         (pow(figures.parts[KP_PART_STDDEV], 2) - lead * lead / (ranks - 1))
                   : figures.parts[KP_PART_MEAN] - lead / (ranks - 1);
  }
  return kp_series_levels(study, study->scratch);
}

uint32_t kp_lone_rank(const kp_study *study, kp_measure measure, uint32_t item) {
  kp_levels slowest = kp_item_levels(study, measure, item, KP_PART_MAX);
  kp_levels others = other_ranks(study, measure, item, false);
  double ranks = study->comparison->runs[study->base_runs].ranks_present;
  double loss = kp_growth(slowest);
  /* The others grew by less than half as much, and a second slow rank would have scattered them. */
  double allowed =
      others.base > 1 ? others.base * (sqrt(slowest.new / slowest.base) - 1) : loss / 20 / ranks;
  double scatter = loss * fmax(0.15, 0.6 * sqrt(fmax(0, ranks - 2)) / (ranks - 1));
  bool lone = kp_growth(others) < allowed &&
              !(kp_growth(other_ranks(study, measure, item, true)) > scatter * scatter);
  return lone ? kp_usual_rank(study, measure, item, true) : KP_NONE;
}
