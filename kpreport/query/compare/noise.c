#include "kpreport/query/compare/noise.h"

#include <math.h>
#include <stdlib.h>

#include "kpreport/base/memory.h"

/* No figure counts as steadier than this, however well a few runs agree. */
static const double least_deviation = 0.01;
static const double least_single_deviation = 0.02;
static const double most_scatter = 0.2;
/* A run is a stall this many deviations above the others, and counts towards noise as if at fewer.
 */
static const double stall_deviations = 4;
static const double stall_counts_as = 3;
/* Where the typical deviation is above this, stalls are the rule, and count in full. */
static const double unsettled_deviation = 0.1;
static const double most_borrowed_freedom = 10;
static const double least_freedom = 4;
enum { FEWEST_FOR_SCATTER = 8 };

static int by_value(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

void kp_sort_doubles(double *values, size_t count) {
  qsort(values, count, sizeof *values, by_value);
}

double kp_median(double *values, size_t count) {
  for (size_t i = 0; i < count; i++) {
    if (isnan(values[i])) {
      return NAN;
    }
  }
  kp_sort_doubles(values, count);
  return count ? (values[(count - 1) / 2] + values[count / 2]) / 2 : NAN;
}

typedef struct {
  double mean;
  double squares; /* about the mean */
  double count;
} moments;

static moments moments_of(const double *values, size_t count) {
  moments m = {0, 0, (double)count};
  for (size_t i = 0; i < count; i++) {
    m.mean += values[i] / m.count;
  }
  for (size_t i = 0; i < count; i++) {
    m.squares += (values[i] - m.mean) * (values[i] - m.mean);
  }
  return m;
}

double kp_pooled_variance(const double *values, size_t base_runs, size_t new_runs) {
  double squares =
      moments_of(values, base_runs).squares + moments_of(values + base_runs, new_runs).squares;
  return base_runs + new_runs > 2 ? squares / (double)(base_runs + new_runs - 2) : 0;
}

/* How many of a side's fastest runs are above suspicion. Of two runs, one can be called a stall
 * only if the other side shows what is normal. */
static size_t trusted(size_t runs, size_t other_runs) {
  return runs >= 10                                    ? runs - runs / 5
         : runs >= 3 || (runs == 2 && other_runs >= 4) ? runs - 1
                                                       : runs;
}

/* Sorts each side, and yields the deviation of the trusted runs. */
static double calm_deviation(const kp_family *family, double *series) {
  kp_sort_doubles(series, family->base_runs);
  kp_sort_doubles(series + family->base_runs, family->new_runs);
  moments base = moments_of(series, trusted(family->base_runs, family->new_runs));
  moments new =
      moments_of(series + family->base_runs, trusted(family->new_runs, family->base_runs));
  return sqrt((base.squares + new.squares) / fmax(1, base.count + new.count - 2));
}

static moments without_stalls(const double *sorted, size_t runs, size_t other_runs, double calm,
                              bool unsettled) {
  size_t kept = trusted(runs, other_runs);
  double limit = moments_of(sorted, kept).mean + stall_deviations * calm;
  while (kept < runs && sorted[kept] <= limit) {
    kept++;
  }
  moments m = moments_of(sorted, kept);
  m.squares = unsettled ? moments_of(sorted, runs).squares
                        : m.squares + (double)(runs - kept) * pow(stall_counts_as * calm, 2);
  return m;
}

typedef struct {
  double variance;
  double freedom;
} prior;

/* The mean and variance of log(s^2 / sigma^2) for a variance of so many degrees of freedom. */
static double log_bias(double freedom) { return -1 / freedom - 1 / (3 * freedom * freedom); }
static double log_spread(double freedom) {
  return 2 / freedom + 2 / pow(freedom, 2) + 1 / pow(freedom, 3);
}

/* Empirical Bayes: the more alike the family's variances are, the more each borrows from the rest.
 */
static prior fit_prior(const kp_evidence *evidence, size_t count, double freedom, double *scratch) {
  for (size_t i = 0; i < count; i++) {
    scratch[i] = log(evidence[i].variance);
  }
  moments logs = moments_of(scratch, count);
  if (count < 2) {
    return (prior){0, 0};
  }
  double excess = logs.squares / (logs.count - 1) - log_spread(freedom);
  double borrowed = fmin(excess > 0 ? 2 / excess + 1 : INFINITY,
                         fmin(most_borrowed_freedom, (logs.count - 1) * freedom / 4));
  return (prior){exp(logs.mean - log_bias(freedom) + log_bias(fmax(borrowed, 4))), borrowed};
}

static void shrink(kp_evidence *e, const kp_family *family, prior from) {
  double own = e->freedom;
  e->variance = (own * e->variance + from.freedom * from.variance) / (own + from.freedom);
  /* What all series share was seen once a run, not once a series: nothing of it can be borrowed. */
  double shared = fmin(1, family->shared_variance / e->variance);
  e->freedom = 1 / (pow(shared, 2) / own + pow(1 - shared, 2) / (own + from.freedom));
  if (e->freedom < least_freedom) {
    double assumed = (1 - e->freedom / least_freedom) * pow(KP_ASSUMED_NOISE, 2);
    e->variance = fmax(e->variance, e->variance * e->freedom / least_freedom + assumed);
    e->freedom = least_freedom;
  }
  e->variance = fmax(e->variance, pow(least_deviation, 2));
  e->error *= sqrt(e->variance);
}

static void weigh_repeated(const kp_family *family, kp_evidence *evidence, double *scratch) {
  size_t runs = family->base_runs + family->new_runs;
  double freedom = (double)runs - 2;
  for (size_t i = 0; i < family->count; i++) {
    scratch[i] = evidence[i].variance = calm_deviation(family, family->values + i * runs);
  }
  double typical = fmax(kp_median(scratch, family->count), least_deviation);
  bool unsettled = typical > unsettled_deviation;
  for (size_t i = 0; i < family->count; i++) {
    const double *series = family->values + i * runs;
    double calm = fmax(evidence[i].variance, typical);
    moments base = without_stalls(series, family->base_runs, family->new_runs, calm, unsettled);
    moments new = without_stalls(series + family->base_runs, family->new_runs, family->base_runs,
                                 calm, unsettled);
    evidence[i] =
        (kp_evidence){new.mean - base.mean,
                      fmax((base.squares + new.squares) / freedom, pow(least_deviation / 2, 2)),
                      freedom, sqrt(1 / base.count + 1 / new.count)};
  }
  prior from = fit_prior(evidence, family->count, freedom, scratch);
  for (size_t i = 0; i < family->count; i++) {
    shrink(&evidence[i], family, from);
  }
}

/* The deviation of normal values, from the shortest range that holds half of them: a change that
 * slows the other half does not widen it. Few values make that range too short. */
static double scatter_of(double *values, size_t count) {
  const double normal_range = 1.349;
  size_t half = (count + 1) / 2;
  double shortest = INFINITY;
  kp_sort_doubles(values, count);
  for (size_t i = 0; i + half <= count; i++) {
    shortest = fmin(shortest, values[i + half - 1] - values[i]);
  }
  return shortest / normal_range * (1 + 7 / (double)count);
}

/* With one run a side, most series are taken to be unchanged, so that their scatter is noise. */
static void weigh_single(const kp_family *family, kp_evidence *evidence, double *scratch) {
  size_t count = 0;
  for (size_t i = 0; i < family->count; i++) {
    scratch[count] = evidence[i].difference = family->values[2 * i + 1] - family->values[2 * i];
    count += family->independent[i];
  }
  double scatter =
      count < FEWEST_FOR_SCATTER ? 0 : fmin(most_scatter, scatter_of(scratch, count) / M_SQRT2);
  double deviation = family->whole_run_noise ? hypot(scatter, KP_ASSUMED_NOISE)
                                             : fmax(scatter, least_single_deviation);
  for (size_t i = 0; i < family->count; i++) {
    evidence[i] = (kp_evidence){evidence[i].difference, pow(deviation, 2), 60, deviation * M_SQRT2};
  }
}

void kp_weigh(const kp_family *family, kp_evidence *evidence) {
  double *scratch = kp_xcalloc(family->count, sizeof *scratch);
  (family->base_runs + family->new_runs > 2 ? weigh_repeated : weigh_single)(family, evidence,
                                                                             scratch);
  free(scratch);
}

/* Wallace's approximation of Student's t by a normal variable. */
static double t_tail(double t, double freedom) {
  double z = (8 * freedom + 1) / (8 * freedom + 3) * sqrt(freedom * log1p(t * t / freedom));
  return erfc(z / M_SQRT2) / 2;
}

double kp_chance(const kp_evidence *evidence, double difference) {
  return t_tail(difference / evidence->error, evidence->freedom);
}

unsigned kp_runs_needed(const kp_evidence *evidence, double difference, double alpha) {
  const double four_in_five = 0.84;
  unsigned runs = 3;
  for (; runs < KP_MOST_RUNS_ADVISED; runs += 1 + runs / 20) {
    double t = fabs(difference) / sqrt(2 * evidence->variance / runs) - four_in_five;
    if (t > 0 && t_tail(t, 2.0 * runs - 2) < alpha) {
      break;
    }
  }
  return runs < KP_MOST_RUNS_ADVISED ? runs : KP_MOST_RUNS_ADVISED;
}
