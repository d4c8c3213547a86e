/* Fits value = the side's level + slope * slowness + noise, by weighted least squares. Noise only
 * ever adds time, so a run that lies far above its side loses weight, and one below does not. */
#include "kpreport/query/compare/noise.h"

#include <math.h>
#include <stdlib.h>

#include "kpreport/base/memory.h"

/* Real kernels slowed by a power of the probe's time that mostly lay between 0.5 and 2. */
static const double usual_slope = 1.3;
static const double slope_deviation = 0.45;
/* No figure counts as steadier than this, however well a few runs agree. */
static const double least_deviation = 0.01;
/* The usual deviation counts for so many runs. As it errs on the high side, the test of the
 * difference has a few more degrees of freedom than that. */
static const double extra_freedom = 2;
static const double usual_freedom = 3;
static const double freedom_of_two_runs = 20;
/* A run has its full weight up to the first of these deviations above its side, and widens the
 * noise only up to the second. */
static const double stall_deviations = 2;
static const double stall_counts_as = 2.5;
/* A difference of this many errors above the estimate is taken to be possible. */
static const double possible_errors = 1.7;
static const double error_of_a_stall = 0.5;
enum { ROUNDS = 4, FEWEST_RUNS_TO_GO_BY = 6 };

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

/* The weighted means of one side. */
typedef struct {
  double weight;
  double value;
  double slowness;
  double stall;
} side_means;

typedef struct {
  const kp_observations *figure;
  size_t count;
  double *weights; /* by run; 1 for a run that has the variance below and no more */
  side_means sides[2];
  double slope;
  double slope_variance;
  double variance;
} fit;

static const side_means *side_of(const fit *f, size_t run) {
  return &f->sides[run >= f->figure->base_runs];
}

static double residual(const fit *f, size_t run) {
  const kp_observation *o = &f->figure->runs[run];
  return o->value - side_of(f, run)->value - f->slope * (o->slowness - side_of(f, run)->slowness);
}

/* The first guess at each side's level is the lower median of its runs. */
static void start_fit(fit *f) {
  const kp_observations *figure = f->figure;
  f->slope = usual_slope * figure->sensitivity;
  f->variance = pow(fmax(figure->usual_deviation, least_deviation), 2);
  for (size_t run = 0; run < f->count; run++) {
    f->weights[run] = residual(f, run);
  }
  kp_sort_doubles(f->weights, figure->base_runs);
  kp_sort_doubles(f->weights + figure->base_runs, figure->new_runs);
  f->sides[0].value = f->weights[(figure->base_runs - 1) / 2];
  f->sides[1].value = f->weights[figure->base_runs + (figure->new_runs - 1) / 2];
}

static double own_variance(const fit *f, size_t run) {
  return f->variance + pow(f->figure->runs[run].doubt, 2);
}

static void choose_weights(fit *f) {
  for (size_t run = 0; run < f->count; run++) {
    double stall = fmax(0, residual(f, run)) / stall_deviations;
    f->weights[run] = f->variance / fmax(own_variance(f, run), stall * stall);
  }
}

static void fit_levels(fit *f) {
  for (int side = 0; side < 2; side++) {
    side_means sums = {0};
    size_t end = side ? f->count : f->figure->base_runs;
    for (size_t run = side ? f->figure->base_runs : 0; run < end; run++) {
      sums.weight += f->weights[run];
      sums.value += f->weights[run] * f->figure->runs[run].value;
      sums.slowness += f->weights[run] * f->figure->runs[run].slowness;
      sums.stall += f->weights[run] * f->figure->runs[run].stall;
    }
    f->sides[side] = (side_means){sums.weight, sums.value / sums.weight,
                                  sums.slowness / sums.weight, sums.stall / sums.weight};
  }
}

/* The slope is learnt within the sides, where the code is the same. Returns the share of it that
 * comes from the runs rather than from the usual slope. */
static double fit_slope(fit *f) {
  double usual_precision = 1 / pow(slope_deviation * fmax(f->figure->sensitivity, 0.01), 2);
  double precision = usual_precision;
  double sum = usual_precision * usual_slope * f->figure->sensitivity;
  for (size_t run = 0; run < f->count; run++) {
    double slowness = f->figure->runs[run].slowness - side_of(f, run)->slowness;
    double value = f->figure->runs[run].value - side_of(f, run)->value;
    precision += f->weights[run] * slowness * slowness / f->variance;
    sum += f->weights[run] * slowness * value / f->variance;
  }
  f->slope = fmax(0, sum / precision);
  f->slope_variance = 1 / precision;
  return 1 - usual_precision / precision;
}

/* Runs that agree better than usual are believed sooner than a plain average would have it. */
static void fit_variance(fit *f, double freedom) {
  double squares = 0;
  for (size_t run = 0; run < f->count; run++) {
    double square = pow(residual(f, run), 2) * f->variance / own_variance(f, run);
    squares += residual(f, run) > 0 ? fmin(square, pow(stall_counts_as, 2) * f->variance) : square;
  }
  double least = pow(least_deviation, 2);
  double usual = fmax(pow(f->figure->usual_deviation, 2), least);
  double seen = fmax(squares / freedom, least);
  double share = freedom / (freedom + usual_freedom);
  f->variance = seen < usual ? usual * pow(seen / usual, share) : usual + share * (seen - usual);
}

/* The usual noise is that of a busy machine, and must be feared before a run is failed. To see that
 * nothing changed, it is enough that the runs agree. This is Student's bound of about 98% from
 * their scatter alone, which is strict enough for several looks. */
static double margin_by_scatter(const fit *f, double freedom, double of_slope) {
  const kp_observations *figure = f->figure;
  if (f->count < FEWEST_RUNS_TO_GO_BY || figure->base_runs < 2 || figure->new_runs < 2) {
    return INFINITY;
  }
  double squares = 0;
  for (size_t run = 0; run < f->count; run++) {
    squares += pow(residual(f, run), 2);
  }
  double variance = fmax(squares / freedom, pow(least_deviation, 2));
  double of_levels = variance * (1 / (double)figure->base_runs + 1 / (double)figure->new_runs);
  return (2 + 4 / freedom) * sqrt(of_levels + of_slope);
}

kp_evidence kp_weigh(const kp_observations *figure) {
  size_t count = figure->base_runs + figure->new_runs;
  fit f = {figure, count, .weights = kp_xcalloc(count, sizeof *f.weights)};
  double freedom = 0;
  start_fit(&f);
  for (int round = 0; round < ROUNDS; round++) {
    choose_weights(&f);
    fit_levels(&f);
    freedom = (double)count - 2 - fit_slope(&f);
    if (freedom > 0) {
      fit_variance(&f, freedom);
    }
  }
  free(f.weights);
  double slowness = f.sides[1].slowness - f.sides[0].slowness;
  double of_levels = f.variance * (1 / f.sides[0].weight + 1 / f.sides[1].weight);
  double of_slope = f.slope_variance * slowness * slowness;
  double measured = f.sides[1].value - f.sides[0].value;
  double difference = measured - f.slope * slowness;
  /* Stalls only add time, so more runs do not average out those that one side has more of. */
  double of_stalls = pow(error_of_a_stall * (f.sides[1].stall - f.sides[0].stall), 2);
  double error = sqrt(of_levels + of_slope + of_stalls);
  return (kp_evidence){
      .difference = difference,
      .measured = measured,
      .error = error,
      .freedom = count == 2 ? freedom_of_two_runs : freedom + usual_freedom + extra_freedom,
      .variance = of_levels / (1 / (double)figure->base_runs + 1 / (double)figure->new_runs),
      .most = difference + fmin(possible_errors * error, margin_by_scatter(&f, freedom, of_slope))};
}

/* Wallace's approximation of Student's t by a normal variable. */
static double t_tail(double t, double freedom) {
  double z = (8 * freedom + 1) / (8 * freedom + 3) * sqrt(freedom * log1p(t * t / freedom));
  return erfc(z / M_SQRT2) / 2;
}

double kp_chance(const kp_evidence *evidence) {
  return t_tail(evidence->difference / evidence->error, evidence->freedom);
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
