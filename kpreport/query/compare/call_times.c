#include "kpreport/query/compare/call_times.h"

#include <math.h>
#include <stdio.h>

#include "formats/model/cell.h"
#include "formats/model/cost.h"
#include "formats/model/estimates.h"
#include "kpreport/base/memory.h"

/* Fewer calls say too little about their spread. */
enum { FEWEST_CALLS = 5 };

kp_call_source kp_call_source_of(const kp_profile *profile, bool on_device) {
  static const char *const names[KP_QUANTILE_COUNT] = {"", "fastest", "p10", "p25", "p50", "p75"};
  kp_call_source source = {profile, .on_device = on_device};
  for (kp_quantile quantile = KP_FASTEST_CALL; quantile < KP_QUANTILE_COUNT; quantile++) {
    char name[32];
    snprintf(name, sizeof name, "%s_%s", on_device ? "gpu" : "call", names[quantile]);
    source.quantiles[quantile] = kp_metric_find(&profile->schema, KP_TABLE_NODES, name);
  }
  return source;
}

static double or_unknown(double value) { return value > 0 ? value : NAN; }

/* For runs without quantiles: the deviation of all calls, less that between the ranks. */
static double spread_from_squares(const kp_profile *profile, uint32_t node) {
  kp_stat calls = kp_get_stat(profile, KP_NODE_CALLS, node);
  kp_stat time = kp_get_stat(profile, KP_NODE_TIME, node);
  kp_u128 squares = kp_get_squares(profile, KP_NODE_CALL_SQUARES, node);
  if (squares == 0 || profile->unknown[KP_NODE_CALL_SQUARES]) {
    return NAN;
  }
  double of_calls =
      kp_deviation(time.sum, squares, calls.sum) * (double)calls.sum / (double)time.sum;
  double of_ranks =
      kp_stat_stddev(&time, profile->head.ranks) / kp_stat_mean(&time, profile->head.ranks);
  return sqrt(fabs(of_calls * of_calls - of_ranks * of_ranks));
}

kp_call_times kp_call_times_of(const kp_call_source *source, uint32_t node) {
  const kp_profile *profile = source->profile;
  kp_stat calls =
      kp_get_stat(profile, source->on_device ? KP_NODE_GPU_LAUNCHES : KP_NODE_CALLS, node);
  double count = kp_stat_max(&calls) >= FEWEST_CALLS ? kp_stat_max(&calls) : NAN;
  kp_call_times times = {.highest = {{NAN, KP_NONE}}, .lowest = {{NAN, KP_NONE}}};
  for (kp_quantile quantile = KP_FASTEST_CALL; quantile < KP_QUANTILE_COUNT; quantile++) {
    kp_stat stat = kp_get_stat(profile, source->quantiles[quantile], node);
    times.highest[quantile] =
        (kp_rank_time){count * or_unknown(kp_stat_max(&stat)),
                       stat.unknown & KP_UNKNOWN_MAX_RANK ? KP_NONE : stat.max_rank};
    times.lowest[quantile] =
        (kp_rank_time){count * or_unknown(kp_stat_min(&stat)),
                       stat.unknown & KP_UNKNOWN_MIN_RANK ? KP_NONE : stat.min_rank};
  }
  /* Of normal values, the 10th and the 75th percentile are two deviations apart. */
  times.spread = fabs(log(times.highest[KP_CALL_P75].total / times.highest[KP_CALL_P10].total)) / 2;
  if (source->on_device) {
    kp_stat error = kp_gpu_error(profile, KP_NODE_GPU, node);
    times.error = kp_slowest_ns(&error, profile->head.ranks);
  }
  if (!source->on_device && count > 0) {
    times.highest[KP_FASTEST_OF_ANY_RANK].total =
        count * or_unknown((double)kp_get(profile, KP_NODE_CALL_MIN, node));
    if (isnan(times.spread)) {
      times.spread = spread_from_squares(profile, node);
    }
  }
  return times;
}

/* The sum keeps the rank of its larger part. */
static void add_time(kp_rank_time *into, kp_rank_time from) {
  *into =
      (kp_rank_time){into->total + from.total, from.total > into->total ? from.rank : into->rank};
}

void kp_call_times_add(kp_call_times *into, const kp_call_times *from) {
  if (into->highest[KP_FASTEST_CALL].total == 0) {
    *into = *from;
    return;
  }
  for (kp_quantile quantile = 0; quantile < KP_QUANTILE_COUNT; quantile++) {
    add_time(&into->highest[quantile], from->highest[quantile]);
    add_time(&into->lowest[quantile], from->lowest[quantile]);
  }
  into->error += from->error;
  into->spread = fmax(into->spread, from->spread);
}

kp_conditions *kp_conditions_of(const kp_profile *profile) {
  static const char *const names[KP_QUANTILE_COUNT] = {
      "probe_fastest", "probe_fastest", "probe_p10", "probe_p25", "probe_p50", "probe_p50"};
  const kp_schema *schema = &profile->schema;
  uint32_t ranks = profile->head.run_ranks;
  kp_conditions *conditions = kp_xcalloc(ranks + 1, sizeof *conditions);
  for (uint32_t rank = 0; rank <= ranks; rank++) {
    conditions[rank] = (kp_conditions){{NAN, NAN, NAN, NAN, NAN, NAN}, 0, NAN, NAN};
  }
  kp_metric core_wait = kp_metric_find(schema, KP_TABLE_RANKS, "core_wait");
  kp_metric cpu = kp_metric_find(schema, KP_TABLE_RANKS, "cpu");
  kp_metric probes[KP_QUANTILE_COUNT];
  for (kp_quantile i = 0; i < KP_QUANTILE_COUNT; i++) {
    probes[i] = kp_metric_find(schema, KP_TABLE_RANKS, names[i]);
  }
  kp_conditions *worst = &conditions[ranks];
  for (uint32_t row = 0; row < kp_row_count(profile, KP_TABLE_RANKS); row++) {
    uint32_t rank = kp_row_key(profile, KP_TABLE_RANKS, row).tag;
    kp_conditions own = {.core_wait = (double)kp_get(profile, core_wait, row),
                         .cpu = or_unknown((double)kp_get(profile, cpu, row)),
                         .wall = or_unknown((double)kp_get(profile, KP_RANK_WALL, row))};
    for (kp_quantile i = 0; i < KP_QUANTILE_COUNT; i++) {
      own.probe[i] = or_unknown((double)kp_get(profile, probes[i], row));
      worst->probe[i] = fmax(worst->probe[i], own.probe[i]);
    }
    worst->core_wait = fmax(worst->core_wait, own.core_wait);
    worst->cpu = fmax(worst->cpu, own.cpu);
    worst->wall = fmax(worst->wall, own.wall);
    if (rank < ranks) {
      conditions[rank] = own;
    }
  }
  return conditions;
}
