#include "analysis/waits/results.h"

#include <sys/param.h>

#include "analysis/figures.h"
#include "analysis/waits/estimate.h"

static kp_metric add_node_metric(kp_profile *profile, const char *name) {
  return kp_profile_add_metric(
      profile,
      &(kp_metric_info){.table = KP_TABLE_NODES, .name = name, .unit = KP_UNIT_NS, .detail = true});
}

kp_wait_tables kp_add_wait_metrics(kp_profile *profile) {
  add_node_metric(profile, KP_WAIT_METRIC);
  add_node_metric(profile, KP_NO_CORE_METRIC);
  add_node_metric(profile, KP_UNSPLIT_METRIC);
  add_node_metric(profile, KP_WAIT_ERROR_METRIC);
  return kp_wait_tables_of(&profile->schema);
}

kp_u128 kp_squares_of(kp_u128 sum, uint64_t deviation, uint32_t ranks) {
  return (sum * sum + ranks - 1) / ranks + (kp_u128)deviation * deviation * ranks;
}

/* The stat of a part of `time` that sums to `sum`. Each rank gives up the same `least`, and keeps
 * the same share of the rest. */
static kp_stat stat_of_part(kp_stat time, uint64_t sum, double least, uint32_t ranks) {
  double rest = (double)time.sum - ranks * least;
  double share = rest > 0 ? fmin((double)sum / rest, 1) : 0;
  uint64_t deviation = kp_time_cell(share * kp_stat_stddev(&time, ranks));
  kp_stat part = time;
  part.sum = sum;
  /* Rounding must not put the mean outside the range. */
  part.min = MIN(kp_time_cell(share * ((double)time.min - least)), sum / ranks);
  part.max = MAX(kp_time_cell(share * ((double)time.max - least)), (sum + ranks - 1) / ranks);
  part.squares = kp_squares_of(sum, deviation, ranks);
  return part;
}

void kp_set_part_of_time(kp_profile *profile, kp_metric metric, uint32_t row, kp_stat time,
                         double sum, double least) {
  if (metric != KP_NO_METRIC && kp_rule_has_stat(kp_metric_of(profile, metric)->rule) &&
      kp_time_cell(sum) > 0) {
    kp_set_stat(profile, metric, row,
                stat_of_part(time, kp_time_cell(sum), least, profile->head.ranks));
  }
}

double kp_even_part(kp_stat time, double wait, uint32_t ranks) {
  return fmin(((double)time.sum - wait) / ranks, (double)time.min);
}

void kp_set_wait(kp_profile *profile, kp_metric metric, uint32_t row, kp_stat time, double wait) {
  kp_set_part_of_time(profile, metric, row, time, wait,
                      kp_even_part(time, wait, profile->head.ranks));
}

void kp_drop_wait_sample(kp_profile *profile, const kp_wait_tables *tables) {
  const kp_table sample[] = {tables->meetings, tables->calls, tables->work, tables->stacks,
                             tables->thresholds};
  for (size_t i = 0; i < sizeof sample / sizeof *sample; i++) {
    kp_table_clear(profile, sample[i]);
  }
}
