#include "analysis/ranking.h"

#include <stdlib.h>

#include "formats/model/cost.h"

typedef struct {
  const kp_profile *profile;
  kp_table table;
  kp_u128 *values; /* by row; 0 leaves it out */
} ordering;

static int by_value(const void *left, const void *right, void *context) {
  const ordering *order = context;
  const kp_profile *profile = order->profile;
  uint32_t rows[] = {*(const uint32_t *)left, *(const uint32_t *)right};
  if (order->values[rows[0]] != order->values[rows[1]]) {
    return order->values[rows[0]] > order->values[rows[1]] ? -1 : 1;
  }
  kp_key a = kp_row_key(profile, order->table, rows[0]);
  kp_key b = kp_row_key(profile, order->table, rows[1]);
  int result = strcmp(kp_text(profile, a.label), kp_text(profile, b.label));
  if (result == 0) {
    result = kp_tables[order->table].tag_is_text
                 ? strcmp(kp_text(profile, a.tag), kp_text(profile, b.tag))
                 : (int)a.tag - (int)b.tag;
  }
  return result ? result : kp_compare_paths(profile, a.node, b.node);
}

static ordering start(const kp_profile *profile, kp_table table) {
  return (ordering){profile, table, calloc(kp_row_count(profile, table) + 1, sizeof(kp_u128))};
}

static kp_ranking finish(ordering *order) {
  uint32_t count = kp_row_count(order->profile, order->table);
  kp_ranking ranking = {order->values ? calloc(count + 1, sizeof *ranking.rows) : NULL, 0};
  if (ranking.rows) {
    for (uint32_t row = 0; row < count; row++) {
      ranking.rows[ranking.count] = row;
      ranking.count += order->values[row] > 0;
    }
    qsort_r(ranking.rows, ranking.count, sizeof *ranking.rows, by_value, order);
  }
  free(order->values);
  return ranking;
}

static kp_ranking rank_by(const kp_profile *profile, kp_metric metric, bool by_max) {
  ordering order = start(profile, kp_metrics[metric].table);
  for (uint32_t row = 0; order.values && row < kp_row_count(profile, order.table); row++) {
    kp_stat stat = kp_metric_has_stat(metric) ? kp_get_stat(profile, metric, row)
                                              : kp_stat_of(kp_get(profile, metric, row), 0);
    order.values[row] = !by_max                         ? stat.sum
                        : stat.unknown & KP_UNKNOWN_MAX ? stat.sum / profile->head.ranks
                                                        : stat.max;
  }
  return finish(&order);
}

kp_ranking kp_rank_by_mean(const kp_profile *profile, kp_metric metric) {
  return rank_by(profile, metric, false);
}

kp_ranking kp_rank_by_max(const kp_profile *profile, kp_metric metric) {
  return rank_by(profile, metric, true);
}

static ordering order_labels(const kp_profile *profile) {
  ordering order = start(profile, KP_TABLE_LABELS);
  for (uint32_t row = 0; order.values && row < kp_row_count(profile, order.table); row++) {
    kp_stat time = kp_get_stat(profile, KP_LABEL_TIME, row);
    kp_stat gpu = kp_gpu_stat(profile, KP_LABEL_GPU, row);
    uint32_t kind = kp_row_key(profile, order.table, row).tag;
    order.values[row] = kp_add_u128(kp_deciding(kind, &time, &gpu)->sum, 1);
  }
  return order;
}

kp_ranking kp_rank_labels(const kp_profile *profile) {
  ordering order = order_labels(profile);
  return finish(&order);
}

kp_ranking kp_rank_top_work(const kp_profile *profile, uint32_t most) {
  ordering order = order_labels(profile);
  kp_ranking top = {order.values ? calloc(most + 1, sizeof *top.rows) : NULL, 0};
  for (uint32_t row = 0; top.rows && row < kp_row_count(profile, order.table); row++) {
    if (!kp_kind_is_work(kp_row_key(profile, order.table, row).tag)) {
      continue;
    }
    uint32_t place = top.count;
    for (; place > 0 && by_value(&row, &top.rows[place - 1], &order) < 0; place--) {
      top.rows[place] = top.rows[place - 1];
    }
    top.rows[place] = row;
    top.count += top.count < most;
  }
  free(order.values);
  return top;
}
