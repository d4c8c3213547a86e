/* The constants here were fitted to runs of real programs on a shared machine, and checked on other
 * runs with tests/bench/gate_rates.py. */
#include "kpreport/query/compare/item_noise.h"

#include <math.h>
#include <stdlib.h>

#include "kpreport/base/memory.h"

/* How far a kind of figure is to be trusted, in deviations of its logarithm. */
typedef struct {
  double deviation;     /* between runs, beyond what the machine's speed explains */
  double of_slowness;   /* added for each unit by which a run's machine was slow */
  double of_a_lone_run; /* added to a single new run: steady base runs do not show that it had no
                           mishap */
  double of_interrupts; /* added in nanoseconds, even for a figure that is otherwise steady */
} trust;

static const trust of_total = {0.2, 0.2, 0.26, 2e5};
static const trust of_low_quantile = {0.08, 0.2, 0.13, 0};
static const trust of_high_quantile = {0.11, 0.2, 0.13, 0};
static const double deviation_of_region = 0.19;
static const double deviation_on_device = 0.04;
static const double deviation_without_probe = 0.15;
/* Other kernels have this share in the measure of the machine's speed, and leave so much noise. */
static const double share_of_other_kernels = 0.4;
static const double noise_left_by_other_kernels = 0.6;
enum { FEWEST_REFERENCE_NODES = 2 };
/* A wait takes up the noise of the work that it waits for. */
static const double most_gain_of_a_wait = 2;
/* Calls that spread less than this had a steady core, or wait for a clock. */
static const double spread_of_real_work = 0.015;
/* The doubt that comes with each unit of waiting for a core. It leaves the caches cold, too. */
static const double doubt_of_waiting_in_total = 0.7;
static const double doubt_of_waiting_in_low_quantile = 0.05;
static const double doubt_of_waiting_in_high_quantile = 0.15;
static const double stall_of_cold_caches = 0.45;
/* What one turn of another process, and a burst of page faults, can take. */
static const double turn_ns = 4e6;
static const double page_faults_ns = 5e5;
/* The power of the probe's time by which two ranks are brought to one speed. */
static const double slope_between_ranks = 1.6;

static const kp_conditions *conditions_of(const kp_item_noise *noise, size_t run, uint32_t rank) {
  const kp_aligned_runs *aligned = noise->times->aligned;
  return kp_node_conditions(&aligned->comparison->runs[run],
                            kp_node_kind(aligned->paths, noise->test->change.node), rank);
}

static const kp_conditions *conditions_of_total(const kp_item_noise *noise, size_t run) {
  return conditions_of(noise, run, noise->runs[run].time.max_rank);
}

static bool can_be_reference(const kp_time_tests *times, uint32_t node) {
  const kp_aligned_runs *aligned = times->aligned;
  bool can = kp_kind_is_kokkos(kp_node_kind(aligned->paths, node)) && kp_is_alone(aligned, node);
  for (size_t run = 0; can && run < aligned->runs; run++) {
    can = kp_item_call_times(aligned, times->measure, node, run).highest[KP_FASTEST_CALL].total > 0;
  }
  return can;
}

static int by_falling_time(const void *left, const void *right, void *context) {
  const kp_timed_node *nodes = context;
  double a = nodes[*(const uint32_t *)left].time.base;
  double b = nodes[*(const uint32_t *)right].time.base;
  return (a < b) - (a > b);
}

kp_item_noise kp_item_noise_new(const kp_time_tests *times) {
  const kp_aligned_runs *aligned = times->aligned;
  kp_item_noise noise = {times,
                         .observations = kp_xcalloc(aligned->runs, sizeof *noise.observations),
                         .runs = kp_xcalloc(aligned->runs, sizeof *noise.runs)};
  uint32_t *nodes = kp_xcalloc(aligned->count, sizeof *nodes);
  size_t count = 0;
  for (uint32_t node = 1; times->measure == KP_MEASURE_TIME && node < aligned->count; node++) {
    if (can_be_reference(times, node)) {
      nodes[count++] = node;
    }
  }
  qsort_r(nodes, count, sizeof *nodes, by_falling_time, times->nodes);
  for (; noise.reference_count < count && noise.reference_count < KP_MOST_REFERENCE_NODES;
       noise.reference_count++) {
    noise.reference_nodes[noise.reference_count] = nodes[noise.reference_count];
  }
  free(nodes);
  return noise;
}

void kp_item_noise_free(kp_item_noise *noise) {
  free(noise->observations);
  free(noise->runs);
}

/* The most of the item's time that its rank can have been awake; NAN if the run does not say. */
static double awake_in(const kp_item_noise *noise, size_t run) {
  const kp_conditions *conditions = conditions_of_total(noise, run);
  double awake =
      (conditions->cpu + conditions->core_wait) / noise->runs[run].time.parts[KP_PART_MAX];
  return noise->times->measure == KP_MEASURE_TIME && !isnan(conditions->cpu) ? fmin(1, awake) : NAN;
}

/* Time that is spent asleep, or in calls that all take equally long, has little noise. Where a run
 * has no CPU time, its other calls stand in for those that an item has too few of. */
static double exposure_in(const kp_item_noise *noise, size_t run) {
  const kp_time_tests *times = noise->times;
  double awake = awake_in(noise, run);
  double spread = noise->runs[run].calls.spread;
  if (isnan(awake) && isnan(spread)) {
    spread = times->aligned->comparison->runs[run].usual_spread[times->measure];
  }
  return fmin(1, fmin(awake, spread / spread_of_real_work));
}

/* How much longer the total is than a quantile accounts for, as a logarithm; NAN if unknown. */
static double excess_over(const kp_item_run *run, kp_quantile quantile) {
  double usual = run->calls.highest[quantile].total;
  return usual > 0 ? fmax(0, log(run->time.parts[KP_PART_MAX] / usual)) : NAN;
}

void kp_choose_item(kp_item_noise *noise, const kp_test *test) {
  const kp_time_tests *times = noise->times;
  const kp_aligned_runs *aligned = times->aligned;
  uint32_t node = test->change.node;
  bool is_new_work = test == &times->new_work;
  double new_runs = (double)(aligned->runs - aligned->base_runs);
  noise->test = test;
  noise->waits = !is_new_work && times->nodes[node].waiting > test->change.levels.new / 2;
  noise->exposure = 0;
  noise->awake = 0;
  noise->unsteadiness = 0;
  for (size_t run = 0; run < aligned->runs; run++) {
    if (is_new_work) {
      noise->runs[run] =
          (kp_item_run){{{times->new_work_series[run]}, KP_NONE, KP_NONE}, {.spread = NAN}};
    } else {
      noise->runs[run] = (kp_item_run){kp_item_figures(aligned, times->measure, node, run),
                                       kp_item_call_times(aligned, times->measure, node, run)};
    }
    /* Noise only adds time, so only that of the new runs can feign a regression. Whether stalls are
     * usual is for the base runs to say, since new ones may be the regression. */
    if (run >= aligned->base_runs) {
      noise->exposure += exposure_in(noise, run) / new_runs;
      noise->awake += fmax(awake_in(noise, run), exposure_in(noise, run)) / new_runs;
    } else {
      double stalls = excess_over(&noise->runs[run], KP_CALL_P75) / of_total.deviation;
      noise->unsteadiness = fmin(1, fmax(noise->unsteadiness, stalls));
    }
  }
}

/* Takes observations whose slowness is the logarithm of any measure of it, or NAN. */
static kp_evidence weigh(const kp_item_noise *noise, trust usual, double exposure) {
  const kp_aligned_runs *aligned = noise->times->aligned;
  size_t new_runs = aligned->runs - aligned->base_runs;
  bool on_host = noise->times->measure == KP_MEASURE_TIME;
  bool probed = on_host;
  double fastest = INFINITY;
  for (size_t run = 0; run < aligned->runs; run++) {
    probed &= !isnan(noise->observations[run].slowness);
    fastest = fmin(fastest, noise->observations[run].slowness);
  }
  if (!on_host) {
    usual = (trust){.deviation = deviation_on_device, .of_a_lone_run = deviation_on_device};
  } else if (!probed) {
    usual.deviation = hypot(usual.deviation, deviation_without_probe);
  }
  for (size_t run = 0; run < aligned->runs; run++) {
    kp_observation *o = &noise->observations[run];
    o->slowness = probed ? o->slowness - fastest : 0;
    o->doubt = hypot(o->doubt, usual.of_slowness * noise->exposure * o->slowness);
    if (run >= aligned->base_runs && new_runs < 3) {
      o->doubt = hypot(o->doubt, usual.of_a_lone_run * exposure / (double)new_runs);
    }
  }
  double time = fmax(noise->test->change.levels.base, noise->test->change.levels.new);
  double deviation = hypot(usual.deviation * exposure, usual.of_interrupts / fmax(time, 1));
  return kp_weigh(&(kp_observations){noise->observations, aligned->base_runs, new_runs, deviation,
                                     noise->awake});
}

static double share_of_waiting(const kp_item_noise *noise, const kp_conditions *conditions) {
  bool waited = noise->times->measure == KP_MEASURE_TIME && conditions->core_wait > 0;
  return waited ? conditions->core_wait / conditions->wall : 0;
}

/* By how much, as a logarithm, losing a share of its time lengthened a total. Its fastest call sets
 * a limit to that. */
static double lengthening(const kp_item_run *run, double share) {
  return fmin(-log1p(-fmin(0.9, share)), excess_over(run, KP_FASTEST_CALL));
}

/* By how much, as a logarithm, an item's `time` can have grown by waiting for a rank that had no
 * core. Even its fastest call sets no limit to that, since ranks that share a core wait in all. */
static double wait_for_stalled_rank(const kp_item_noise *noise, const kp_conditions *conditions,
                                    double time) {
  uint32_t node = noise->test->change.node;
  bool can_wait = noise->times->measure == KP_MEASURE_TIME && node != KP_ROOT &&
                  noise->test != &noise->times->new_work && noise->times->nodes[node].waiting > 0 &&
                  !kp_kind_is_kokkos(kp_node_kind(noise->times->aligned->paths, node));
  return can_wait && time > 0 ? -log1p(-fmin(0.9, conditions->core_wait / time)) : 0;
}

/* Waiting for a core falls on an item in proportion to its time, very roughly: a single turn of
 * another process can be most of a short one. */
static kp_observation observe_total(const kp_item_noise *noise, size_t run) {
  const kp_item_run *r = &noise->runs[run];
  const kp_conditions *conditions = conditions_of_total(noise, run);
  double total = r->time.parts[KP_PART_MAX];
  double usual = lengthening(r, share_of_waiting(noise, conditions));
  double most = usual;
  if (noise->times->measure == KP_MEASURE_TIME && !isnan(conditions->cpu) && total > 0) {
    double mishap = fmin(turn_ns, conditions->core_wait + page_faults_ns * noise->exposure);
    most = fmax(fmax(usual, lengthening(r, mishap / total)),
                wait_for_stalled_rank(noise, conditions, total));
  }
  return (kp_observation){kp_floored_log(total, noise->test->change.levels) - usual,
                          log(conditions->probe[KP_CALL_P50]), doubt_of_waiting_in_total * most,
                          most - usual / 2};
}

kp_evidence kp_weigh_total(const kp_item_noise *noise) {
  const kp_aligned_runs *aligned = noise->times->aligned;
  size_t new_runs = aligned->runs - aligned->base_runs;
  for (size_t run = 0; run < aligned->runs; run++) {
    kp_observation *o = &noise->observations[run];
    *o = observe_total(noise, run);
    /* An estimate's error is a bound of two deviations. */
    double total = noise->runs[run].time.parts[KP_PART_MAX];
    if (total > 0) {
      o->doubt = hypot(o->doubt, log1p(noise->runs[run].calls.error / total) / 2);
    }
    /* Long calls may be a stall until several new runs have them. */
    if (run >= aligned->base_runs && new_runs < 3) {
      double stalls =
          excess_over(&noise->runs[run], KP_CALL_P75) - excess_over(&noise->runs[0], KP_CALL_P75);
      o->doubt = hypot(o->doubt, fmax(0, stalls) / (double)(2 * new_runs));
    }
  }
  trust usual = of_total;
  if (noise->waits) {
    usual.deviation *=
        fmax(1, fmin(most_gain_of_a_wait, aligned->wall.new / noise->test->change.levels.new));
  }
  return weigh(noise, usual, fmax(noise->exposure, noise->unsteadiness));
}

/* A rank on a slow core can hide another that is really slower. A run says how the highest and the
 * lowest rank did, so the one is taken that would be the higher at one speed. */
static kp_rank_time slowest_rank(const kp_item_noise *noise, size_t run, kp_quantile quantile) {
  kp_rank_time highest = noise->runs[run].calls.highest[quantile];
  kp_rank_time lowest = noise->runs[run].calls.lowest[quantile];
  double slowness = conditions_of(noise, run, highest.rank)->probe[quantile] /
                    conditions_of(noise, run, lowest.rank)->probe[quantile];
  bool on_host = noise->times->measure == KP_MEASURE_TIME;
  return on_host &&
                 lowest.total * pow(slowness, slope_between_ranks * noise->exposure) > highest.total
             ? lowest
             : highest;
}

/* The logarithm of how slow other kernels were on a rank, in a unit of its own; NAN if too few. */
static double pace_of_others(const kp_item_noise *noise, size_t run, uint32_t rank,
                             kp_quantile quantile) {
  const kp_aligned_runs *aligned = noise->times->aligned;
  uint32_t label = kp_row_key(aligned->paths, KP_TABLE_NODES, noise->test->change.node).label;
  double sum = 0;
  double count = 0;
  for (size_t i = 0; i < noise->reference_count; i++) {
    uint32_t node = noise->reference_nodes[i];
    if (kp_row_key(aligned->paths, KP_TABLE_NODES, node).label != label) {
      kp_call_times calls = kp_item_call_times(aligned, KP_MEASURE_TIME, node, run);
      bool is_lowest = calls.lowest[quantile].rank == rank && calls.lowest[quantile].total > 0;
      sum += log(is_lowest ? calls.lowest[quantile].total : calls.highest[quantile].total);
      count++;
    }
  }
  return count >= FEWEST_REFERENCE_NODES ? sum / count : NAN;
}

kp_evidence kp_weigh_quantile(const kp_item_noise *noise, kp_quantile quantile,
                              bool by_other_kernels) {
  const kp_aligned_runs *aligned = noise->times->aligned;
  bool is_high = quantile > KP_CALL_P25;
  double doubt = is_high ? doubt_of_waiting_in_high_quantile : doubt_of_waiting_in_low_quantile;
  for (size_t run = 0; run < aligned->runs; run++) {
    kp_rank_time time = slowest_rank(noise, run, quantile);
    const kp_conditions *conditions = conditions_of(noise, run, time.rank);
    double slowness = log(conditions->probe[quantile]);
    if (by_other_kernels) {
      /* Beside them, the probe adds most at its median. */
      slowness = log(conditions->probe[quantile > KP_FASTEST_CALL ? KP_CALL_P50 : quantile]);
      slowness +=
          share_of_other_kernels * (pace_of_others(noise, run, time.rank, quantile) - slowness);
      if (isnan(slowness)) {
        return (kp_evidence){0};
      }
    }
    double shared = noise->exposure * fmin(0.9, share_of_waiting(noise, conditions));
    double stall = wait_for_stalled_rank(noise, conditions, time.total);
    noise->observations[run] = (kp_observation){
        log(time.total), slowness, fmax(doubt * shared, doubt_of_waiting_in_total * stall),
        fmax(stall_of_cold_caches * shared, stall)};
  }
  trust usual = is_high ? of_high_quantile : of_low_quantile;
  if (by_other_kernels) {
    usual.deviation *= noise_left_by_other_kernels;
    usual.of_slowness /= 2;
  }
  if (!kp_kind_is_kokkos(kp_node_kind(aligned->paths, noise->test->change.node))) {
    usual.deviation = deviation_of_region;
  }
  return weigh(noise, usual, noise->exposure);
}

double kp_evening_out(const kp_item_noise *noise) {
  const kp_aligned_runs *aligned = noise->times->aligned;
  kp_levels least = {NAN, NAN};
  for (size_t run = 0; run < aligned->runs; run++) {
    double excess = excess_over(&noise->runs[run], KP_CALL_P75);
    double total = noise->runs[run].time.parts[KP_PART_MAX];
    if (run >= aligned->base_runs) {
      least.new = fmin(least.new, excess);
    } else if (conditions_of_total(noise, run)->core_wait < total * -expm1(-excess) / 2) {
      least.base = fmin(least.base, excess);
    } else {
      return 0;
    }
  }
  return fmax(0, least.base - least.new);
}

static void lower_level(const kp_item_noise *noise, kp_levels *lowest, size_t run, double value) {
  double *level = run < noise->times->aligned->base_runs ? &lowest->base : &lowest->new;
  *level = fmin(*level, isnan(value) ? 0 : value);
}

kp_levels kp_lowest_total(const kp_item_noise *noise) {
  kp_levels lowest = {INFINITY, INFINITY};
  for (size_t run = 0; run < noise->times->aligned->runs; run++) {
    lower_level(noise, &lowest, run, noise->runs[run].time.parts[KP_PART_MAX]);
  }
  return lowest;
}

kp_levels kp_lowest_quantile(const kp_item_noise *noise, kp_quantile quantile) {
  kp_levels lowest = {INFINITY, INFINITY};
  for (size_t run = 0; run < noise->times->aligned->runs; run++) {
    lower_level(noise, &lowest, run, noise->runs[run].calls.highest[quantile].total);
  }
  return lowest;
}
