/* Budgets on the factors of the efficiency, which are judged only where a rule asks. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "kpreport/base/memory.h"
#include "kpreport/query/compare/noise.h"
#include "kpreport/query/compare/steps.h"

/* In the order of kp_factor_at. */
#define FACTOR(key, title)                                                                         \
  { KP_EFFICIENCY_PREFIX key, title, KP_UNIT_COUNT, true }
static const kp_measure_info factors[KP_FACTORS] = {
    FACTOR("parallel", "parallel efficiency"),
    FACTOR("load_balance", "load balance"),
    FACTOR("serialisation", "serialisation efficiency"),
    FACTOR("transfer", "transfer efficiency"),
    FACTOR("gpu_parallel", "GPU efficiency"),
    FACTOR("gpu_load_balance", "GPU load balance"),
    FACTOR("gpu_copies", "GPU copy efficiency"),
    FACTOR("gpu_orchestration", "GPU orchestration")};

/* The medians of the runs' lower and upper bounds. */
static kp_bounds bounds_of(const kp_comparison *comparison, kp_side side, unsigned factor) {
  const kp_indexed_run *runs =
      comparison->runs + (side == KP_NEW ? comparison->run_counts[KP_BASE] : 0);
  size_t count = comparison->run_counts[side];
  double *least = kp_xcalloc(count, sizeof *least);
  double *most = kp_xcalloc(count, sizeof *most);
  for (size_t run = 0; run < count; run++) {
    double one = kp_factor_at(&runs[run].efficiency, factor).value;
    double other = kp_factor_at(&runs[run].other_bounds, factor).value;
    least[run] = fmin(one, other);
    most[run] = fmax(one, other);
  }
  kp_bounds medians = {kp_median(least, count), kp_median(most, count)};
  free(least);
  free(most);
  return medians;
}

static double exact_level(kp_bounds bounds) {
  return bounds.least < bounds.most ? NAN : bounds.least;
}

static bool judge_factor(kp_aligned_runs *aligned, const kp_path_rule *rule, unsigned factor,
                         kp_error *error) {
  kp_comparison *comparison = aligned->comparison;
  kp_bounds new = bounds_of(comparison, KP_NEW, factor);
  if (isnan(new.least)) {
    return KP_FAIL(error, "in the rules, %s: a new run does not give its %s; see kpreport waits",
                   rule->place, factors[factor].title);
  }
  if (new.least < rule->budget) {
    kp_levels levels = {exact_level(bounds_of(comparison, KP_BASE, factor)), exact_level(new)};
    kp_status status = new.most < rule->budget ? KP_REGRESSED : KP_NOISY;
    kp_change change = kp_change_of(aligned, KP_ROOT, KP_MEASURE_PEAK, status, levels);
    change.bounds = new;
    change.info = &factors[factor];
    change.budget = rule->budget;
    change.by_rule = true;
    kp_report_change(aligned, change);
  }
  return true;
}

bool kp_judge_efficiency(kp_aligned_runs *aligned, kp_error *error) {
  const kp_rules *rules = aligned->index->rules;
  const kp_path_rule *last_rules[KP_FACTORS] = {0};
  for (size_t i = 0; i < rules->path_count; i++) {
    const kp_path_rule *rule = &rules->paths[i];
    if (!kp_is_efficiency_rule(rule)) {
      continue;
    }
    unsigned factor = 0;
    while (factor < KP_FACTORS && strcasecmp(rule->metric, factors[factor].name) != 0) {
      factor++;
    }
    if (factor == KP_FACTORS) {
      return KP_FAIL(error,
                     "in the rules, %s: the factors of the efficiency are parallel, load_balance, "
                     "serialisation, transfer, gpu_parallel, gpu_load_balance, gpu_copies and "
                     "gpu_orchestration, not \"%.80s\"",
                     rule->place, rule->metric + strlen(KP_EFFICIENCY_PREFIX));
    }
    if (!rule->expired[0]) {
      last_rules[factor] = rule;
    }
  }
  for (unsigned factor = 0; factor < KP_FACTORS; factor++) {
    if (last_rules[factor] && !judge_factor(aligned, last_rules[factor], factor, error)) {
      return false;
    }
  }
  return true;
}
