#include "analysis/sorted_rows.h"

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
  KP_ORDER_BY(order->values[rows[1]], order->values[rows[0]])
  kp_key a = kp_row_key(profile, order->table, rows[0]);
  kp_key b = kp_row_key(profile, order->table, rows[1]);
  int result = strcmp(kp_text(profile, a.label), kp_text(profile, b.label));
  if (result == 0) {
    result = kp_table_of(profile, order->table)->tag_is_text
                 ? strcmp(kp_text(profile, a.tag), kp_text(profile, b.tag))
                 : (int)a.tag - (int)b.tag;
  }
  return result ? result : kp_compare_paths(profile, a.node, b.node);
}

typedef kp_u128 row_value(const kp_profile *profile, kp_metric metric, uint32_t row);

/* Values the rows that have that tag, or all rows for KP_NONE. */
static ordering value_rows(const kp_profile *profile, kp_metric metric, row_value *value,
                           uint32_t tag) {
  kp_table table = kp_metric_of(profile, metric)->table;
  uint32_t count = kp_row_count(profile, table);
  kp_u128 *values = calloc(count + 1, sizeof *values);
  for (uint32_t row = 0; values && row < count; row++) {
    if (tag == KP_NONE || kp_row_key(profile, table, row).tag == tag) {
      values[row] = value(profile, metric, row);
    }
  }
  return (ordering){profile, table, values};
}

static kp_sorted_rows sort(ordering order) {
  uint32_t count = kp_row_count(order.profile, order.table);
  kp_sorted_rows sorted = {order.values ? calloc(count + 1, sizeof *sorted.rows) : NULL, 0};
  if (sorted.rows) {
    for (uint32_t row = 0; row < count; row++) {
      if (order.values[row] > 0) {
        sorted.rows[sorted.count++] = row;
      }
    }
    qsort_r(sorted.rows, sorted.count, sizeof *sorted.rows, by_value, &order);
  }
  free(order.values);
  return sorted;
}

static kp_u128 sum_over_ranks(const kp_profile *profile, kp_metric metric, uint32_t row) {
  return kp_get_stat(profile, metric, row).sum;
}

static kp_u128 highest_rank(const kp_profile *profile, kp_metric metric, uint32_t row) {
  if (!kp_rule_has_stat(kp_metric_of(profile, metric)->rule)) {
    return kp_get(profile, metric, row);
  }
  kp_stat stat = kp_get_stat(profile, metric, row);
  return stat.unknown & KP_UNKNOWN_MAX ? stat.sum / profile->head.ranks : stat.max;
}

/* One more than the cost, so that no label is left out. */
static kp_u128 label_cost(const kp_profile *profile, kp_metric host_metric, uint32_t row) {
  kp_stat time = kp_get_stat(profile, host_metric, row);
  kp_stat gpu = kp_gpu_stat(profile, KP_LABEL_GPU, row);
  uint32_t kind = kp_row_key(profile, KP_TABLE_LABELS, row).tag;
  return kp_add_u128(kp_deciding(kind, &time, &gpu)->sum, 1);
}

kp_sorted_rows kp_rows_by_mean(const kp_profile *profile, kp_metric metric) {
  return sort(value_rows(profile, metric, sum_over_ranks, KP_NONE));
}

kp_sorted_rows kp_rows_by_max(const kp_profile *profile, kp_metric metric) {
  return sort(value_rows(profile, metric, highest_rank, KP_NONE));
}

kp_sorted_rows kp_rows_in_space(const kp_profile *profile, kp_metric metric, uint32_t space) {
  uint32_t tag = kp_row_key(profile, KP_TABLE_SPACES, space).tag;
  return sort(value_rows(profile, metric, highest_rank, tag));
}

kp_sorted_rows kp_labels_by_cost(const kp_profile *profile) {
  return sort(value_rows(profile, KP_LABEL_TIME, label_cost, KP_NONE));
}

kp_sorted_rows kp_costliest_work(const kp_profile *profile, uint32_t most) {
  ordering order = value_rows(profile, KP_LABEL_TIME, label_cost, KP_NONE);
  kp_sorted_rows top = {order.values ? calloc(most + 1, sizeof *top.rows) : NULL, 0};
  for (uint32_t row = 0; top.rows && row < kp_row_count(profile, order.table); row++) {
    if (!kp_kind_is_work(kp_row_key(profile, order.table, row).tag)) {
      continue;
    }
    uint32_t place = top.count;
    for (; place > 0 && by_value(&row, &top.rows[place - 1], &order) < 0; place--) {
      top.rows[place] = top.rows[place - 1];
    }
    top.rows[place] = row;
    if (top.count < most) {
      top.count++;
    }
  }
  free(order.values);
  return top;
}
