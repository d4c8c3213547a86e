/* A histogram's quantiles against those of the sorted values. */
#include "kpreport/query/compare/noise.h"
#include "libkpmpi/record/histogram.h"
#include "tests/support/noise.h"

enum { COUNT = 1001 };

static void check_spread(uint64_t *seed, double level, double deviation) {
  static kp_histogram histogram;
  static const kp_histogram empty;
  double values[COUNT];
  histogram = empty;
  for (int i = 0; i < COUNT; i++) {
    values[i] = round(level * next_lognormal(seed, deviation));
    kp_histogram_add(&histogram, (uint64_t)values[i], 1);
  }
  kp_sort_doubles(values, COUNT);
  CHECK((double)kp_histogram_quantile(&histogram, 0, 0) == values[0]);
  for (unsigned percent = 10; percent <= 90; percent += 5) {
    double found = (double)kp_histogram_quantile(&histogram, percent, 0);
    CHECK(fabs(found / values[percent * 10] - 1) < 0.025);
  }
  /* With as many smaller values again, the median of these is the 75th percentile of all. */
  CHECK(kp_histogram_quantile(&histogram, 40, COUNT) == 0);
  CHECK(fabs((double)kp_histogram_quantile(&histogram, 75, COUNT) / values[500] - 1) < 0.025);
}

int main(void) {
  uint64_t seed = 1;
  for (int step = 0; step < 60; step++) {
    static const double deviations[] = {0, 0.002, 0.03, 0.3};
    check_spread(&seed, 1000 * pow(1.4, step), deviations[step % 4]);
  }
  static kp_histogram extremes;
  CHECK(kp_histogram_quantile(&extremes, 50, 0) == 0);
  kp_histogram_add(&extremes, 3, UINT64_C(1) << 40);
  kp_histogram_add(&extremes, UINT64_MAX, 1);
  CHECK(kp_histogram_quantile(&extremes, 90, 0) == 3);
  return 0;
}
