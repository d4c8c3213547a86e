/* Estimates from random samples, against the sum of all values. */
#include "libkpmpi/modules/gpu/estimate.h"

#include <math.h>

#include "tests/support/check.h"

enum { TRIALS = 300 };

typedef double (*duration)(int launch, double chance);

static double noisy(int launch, double chance) {
  (void)launch;
  return 1000 + 500 * chance;
}

static double growing(int launch, double chance) { return 1000 + launch + 100 * chance; }

static double periodic(int launch, double chance) { return launch % 5 == 0 ? 4000 : 1000 + chance; }

static double jumping(int launch, double chance) { return launch < 3000 ? 1000 : 3000 + chance; }

typedef struct {
  double off_by; /* both as shares of the truth */
  double error;
} outcome;

/* The gaps lengthen as the run goes on, as they do when a budget tightens. */
static outcome run_trial(duration of, int launches, uint64_t *seed) {
  kp_estimate estimate = {0};
  double unmeasured = 0;
  double all = 0;
  int last = -1;
  int next = 0;
  for (int launch = 0; launch < launches; launch++) {
    double ns = of(launch, (double)(next_random(seed) % 1000) / 1000);
    all += ns;
    if (launch < next) {
      unmeasured += ns;
      kp_estimate_skip(&estimate, 1);
      continue;
    }
    kp_estimate_sample(&estimate, ns, launch - last);
    kp_estimate_end_stretch(&estimate);
    last = launch;
    next += 1 + (int)(next_random(seed) % (uint64_t)(20 + launch / 100));
  }
  return (outcome){(kp_estimate_total(&estimate) - unmeasured) / all,
                   kp_estimate_error(&estimate) / all};
}

static void check_bound_holds(duration of, int launches, double widest_error) {
  uint64_t seed = 1;
  int covered = 0;
  outcome sum = {0, 0};
  for (int trial = 0; trial < TRIALS; trial++) {
    outcome one = run_trial(of, launches, &seed);
    covered += fabs(one.off_by) <= one.error;
    sum.off_by += one.off_by;
    sum.error += one.error;
  }
  printf("within the error %d times in %d; off by %.2f%%, error %.2f%%\n", covered, TRIALS,
         100 * sum.off_by / TRIALS, 100 * sum.error / TRIALS);
  CHECK(covered >= 0.92 * TRIALS);
  CHECK(fabs(sum.off_by) / TRIALS < 0.01);
  CHECK(sum.error / TRIALS <= widest_error);
}

int main(void) {
  check_bound_holds(noisy, 60, 0.25);
  check_bound_holds(noisy, 10000, 0.02);
  check_bound_holds(growing, 10000, 0.02);
  check_bound_holds(periodic, 10000, 0.15);
  check_bound_holds(jumping, 10000, 0.03);
  return 0;
}
