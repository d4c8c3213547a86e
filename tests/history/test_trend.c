/* The rates at which trends are found in simulated series, which it prints and asserts. A series
 * has 100 runs with lognormal noise of 3%, and one run in twenty stalls by 1.5-3 times. */
#include <math.h>

#include "kpreport/query/history/trend.h"
#include "tests/support/noise.h"

enum { RUNS = 100, TRIALS = 500 };

typedef struct {
  double any;     /* a step or a drift */
  double located; /* one step, within a run of the planted one, and no drift */
  double drifted; /* a drift, and no step */
} rates;

static rates simulate(size_t runs, double step, double drift) {
  uint64_t seed = 1;
  rates sum = {0};
  for (size_t trial = 0; trial < TRIALS; trial++) {
    double values[RUNS];
    size_t at = 5 + trial % (runs - 9);
    for (size_t run = 0; run < runs; run++) {
      values[run] = (run < at ? 1 : step) * pow(drift, (double)run) * next_lognormal(&seed, 0.03);
      values[run] *= next_uniform(&seed, 0, 1) < 0.05 ? next_uniform(&seed, 1.5, 3) : 1;
    }
    kp_trend trend;
    kp_trend_fit(&trend, values, runs, 0.05, false);
    sum.any += trend.steps.count + trend.drifts.count > 0;
    sum.located +=
        trend.steps.count == 1 && !trend.drifts.count && trend.steps.items[0].to + 1 - at <= 2;
    sum.drifted += trend.drifts.count > 0 && !trend.steps.count;
    kp_trend_free(&trend);
  }
  return (rates){sum.any * 100 / TRIALS, sum.located * 100 / TRIALS, sum.drifted * 100 / TRIALS};
}

int main(void) {
  double steady = simulate(RUNS, 1, 1).any;
  double short_steady = simulate(12, 1, 1).any;
  rates step = simulate(RUNS, 1.15, 1);
  rates drift = simulate(RUNS, 1, 1.002);
  printf("steady: %.1f%% flagged, and %.1f%% of 12 runs\n"
         "15%% step: %.1f%% flagged, %.1f%% located and alone\n"
         "0.2%% a run: %.1f%% flagged, %.1f%% as drift alone\n",
         steady, short_steady, step.any, step.located, drift.any, drift.drifted);
  fflush(stdout);
  CHECK(steady <= 3 && short_steady <= 3);
  CHECK(step.any >= 99 && step.located >= 90);
  CHECK(drift.any >= 99 && drift.drifted >= 90);
  return 0;
}
