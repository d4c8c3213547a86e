#include "formats/model/cell.h"

void kp_set_stat(kp_profile *profile, kp_metric metric, uint32_t row, kp_stat stat) {
  if (row == KP_NONE || (!profile->columns[metric] && stat.sum == 0 && !stat.unknown) ||
      !kp_column(profile, metric)) {
    return;
  }
  if (profile->head.merged) {
    ((kp_stat *)profile->columns[metric])[row] = stat;
  } else {
    ((uint64_t *)profile->columns[metric])[row] = stat.max;
  }
}

void kp_put_stat(kp_profile *profile, kp_metric metric, uint32_t row, kp_stat stat) {
  if (row == KP_NONE) {
    return;
  }
  kp_stat held = kp_get_stat(profile, metric, row);
  kp_rule rule = kp_metric_of(profile, metric)->rule;
  kp_set_stat(profile, metric, row, kp_combine_stats(rule, held, stat, profile->head.ranks));
}

void kp_put_squares(kp_profile *profile, kp_metric metric, uint32_t row, kp_u128 squares) {
  kp_u128 *cells = squares && row != KP_NONE ? kp_column(profile, metric) : NULL;
  if (cells) {
    cells[row] = kp_add_u128(cells[row], squares);
  }
}

void kp_put_text(kp_profile *profile, kp_metric metric, uint32_t row, const char *text) {
  uint32_t id = kp_intern_text(profile, text);
  if (id != KP_NONE) {
    kp_put(profile, metric, row, kp_text_cell(id, profile->head.first_rank));
  }
}

void kp_put_cell(kp_profile *into, kp_metric metric, uint32_t row, const kp_profile *from,
                 uint32_t from_row) {
  if (!from->columns[metric]) {
    return;
  }
  kp_rule rule = kp_metric_of(from, metric)->rule;
  if (kp_rule_has_stat(rule)) {
    kp_put_stat(into, metric, row, kp_get_stat(from, metric, from_row));
  } else if (rule == KP_RULE_SQUARES) {
    kp_put_squares(into, metric, row, kp_get_squares(from, metric, from_row));
  } else if (rule == KP_RULE_TEXT) {
    kp_put_text(into, metric, row, kp_get_text(from, metric, from_row));
  } else {
    kp_put(into, metric, row, kp_get(from, metric, from_row));
  }
}
