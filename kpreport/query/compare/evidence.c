/* An item is judged on its total and on several quantiles of its calls. A neighbour lengthens some
 * calls by a lot, and so spoils the total long before the low quantiles. Only the total shows a
 * slowdown of a few calls. */
#include "kpreport/query/compare/evidence.h"

#include <math.h>

#include "kpreport/query/compare/item_noise.h"

/* The chance of a false alarm that the items share for each figure; wall time has its own. */
static const double items_alpha = 0.01;
static const double wall_alpha = 0.002;
/* The noise of waiting has long tails, so a wait gets this share of what it would. */
static const double share_of_a_wait = 0.1;
/* Calls that make up less of the item's time than this say nothing about it. */
static const double least_coverage = 0.33;
/* A figure that passed the threshold by this many errors from no change is suspect. */
static const double suspect_errors = 1.5;

/* One figure of an item, and what the runs say of it. */
typedef struct {
  kp_evidence evidence;
  kp_levels lowest;
  double slack_of_total; /* how many of its errors the total may fall short of the threshold */
  double evening_out;    /* of its growth, the part that the longest calls have lost */
} figure;

/* Whether the figure passed the threshold in its direction. An allowance for the machine's speed
 * must not make a change out of nothing, so the best runs have to show some too; and the total must
 * not contradict it. Logarithms have a floor, past which the levels alone decide. */
static bool passes_threshold(const kp_time_tests *times, const kp_test *test, const figure *f) {
  double threshold = kp_threshold(times->aligned, times->measure, test->change.node) + 1e-9;
  double sign = f->evidence.difference > 0 ? 1 : -1;
  double least = sign > 0 ? fmin(log1p(threshold), 2) : -log1p(-fmin(threshold, 0.9));
  return sign * f->evidence.difference - (sign > 0 ? f->evening_out : 0) > least &&
         sign * test->total.difference + f->slack_of_total * test->total.error > least &&
         fmax(sign * f->evidence.measured, sign * log(f->lowest.new / f->lowest.base)) > least / 2;
}

static double clarity(const kp_evidence *evidence) {
  return fabs(evidence->difference) / evidence->error;
}

/* Makes the figure the test's clearest if it is, and returns whether it was. One that shows a
 * change outranks one that is suspect, and that outranks the others, among which the most precise
 * wins. */
static bool consider(const kp_time_tests *times, kp_test *test, const figure *f) {
  bool passed = passes_threshold(times, test, f);
  bool grew = f->evidence.difference > 0;
  bool shown = passed && kp_chance(&f->evidence) < test->alpha;
  bool suspect = passed && grew && clarity(&f->evidence) > suspect_errors;
  bool clearer = shown || suspect || f->evidence.error < test->clearest.error;
  if (test->suspect && !(shown && grew)) {
    clearer = suspect && clarity(&f->evidence) > clarity(&test->clearest);
  }
  if (!clearer || test->shown != KP_UNCHANGED) {
    return false;
  }
  if (shown) {
    test->shown = grew ? KP_REGRESSED : KP_IMPROVED;
  }
  test->suspect = suspect;
  test->clearest = f->evidence;
  return true;
}

/* Waiting is judged on its total alone: the calls of the rank that waits most say nothing more. */
static bool can_judge_by(const kp_item_noise *noise, kp_quantile quantile) {
  kp_levels lowest = kp_lowest_quantile(noise, quantile);
  kp_levels upper = kp_lowest_quantile(noise, KP_CALL_P75);
  if (noise->waits || (quantile == KP_FASTEST_OF_ANY_RANK && upper.base > 0 && upper.new > 0)) {
    return false;
  }
  double usual = fmax(kp_lowest_total(noise).base / 2, upper.base);
  return lowest.new > 0 && lowest.base > 0 && lowest.base >= least_coverage *usual;
}

/* Other kernels make the estimate more precise, but they may have changed too. So they can confirm
 * only a change that the probe alone already points to. */
static void consider_quantile(const kp_item_noise *noise, kp_test *test, kp_quantile quantile) {
  figure alone = {kp_weigh_quantile(noise, quantile, false), kp_lowest_quantile(noise, quantile),
                  quantile == KP_FASTEST_OF_ANY_RANK ? 0 : 2, kp_evening_out(noise)};
  figure paced = alone;
  paced.evidence = kp_weigh_quantile(noise, quantile, true);
  bool chosen = consider(noise->times, test, &alone);
  bool agree =
      alone.evidence.difference * paced.evidence.difference > 0 && clarity(&alone.evidence) > 1;
  if (paced.evidence.error > 0 && (agree || !passes_threshold(noise->times, test, &paced))) {
    chosen |= consider(noise->times, test, &paced);
  }
  if (chosen) {
    test->change.quantile = quantile;
    test->change.quantile_growth = expm1(test->clearest.difference);
    test->growth = test->change.levels.base * test->change.quantile_growth;
  }
}

/* A costly item gets more of the chance of a false alarm, since more is at stake in it. */
static double weight_of(const kp_test *test) {
  return sqrt(fmax(test->change.levels.base, test->change.levels.new));
}

static void gather(kp_item_noise *noise, kp_test *test, double weights) {
  const kp_time_tests *times = noise->times;
  double alpha = test->change.node == KP_ROOT
                     ? wall_alpha
                     : items_alpha * weight_of(test) / fmax(weight_of(test), weights);
  kp_choose_item(noise, test);
  test->alpha = alpha * (noise->waits ? share_of_a_wait : 1) / times->aligned->looks;
  test->shown = KP_UNCHANGED;
  test->growth = kp_growth(test->change.levels);
  test->total = test->clearest = kp_weigh_total(noise);
  consider(times, test, &(figure){test->total, kp_lowest_total(noise), 0, 0});
  for (kp_quantile quantile = 0; quantile < KP_QUANTILE_COUNT; quantile++) {
    if (can_judge_by(noise, quantile)) {
      consider_quantile(noise, test, quantile);
      /* A higher quantile is noisier, so it serves only where the median cannot. */
      if (quantile == KP_CALL_P50) {
        break;
      }
    }
  }
}

void kp_gather_evidence(kp_time_tests *times) {
  kp_item_noise noise = kp_item_noise_new(times);
  double weights = 0;
  for (size_t i = 0; i < times->test_count; i++) {
    weights += times->tests[i].change.node == KP_ROOT ? 0 : weight_of(&times->tests[i]);
  }
  for (size_t i = 0; i < times->test_count; i++) {
    gather(&noise, &times->tests[i], weights);
  }
  if (times->new_work.change.node != KP_NONE) {
    gather(&noise, &times->new_work, weights);
  }
  kp_item_noise_free(&noise);
}
