/* Reading and writing a profile's figures, whichever form it has. Writes combine with what the cell
 * holds, by the metric's rule within one rank: putting a count twice adds it twice. */
#ifndef KP_CELL_H
#define KP_CELL_H

#include "formats/model/profile.h"

/* A text cell holds a string id in its low half, and in its high half the rank that it came from.
 */
static inline uint64_t kp_text_cell(uint32_t id, uint32_t rank) {
  return id ? (uint64_t)rank << 32 | id : 0;
}

/* Combines two plain cells. */
static inline uint64_t kp_combine(kp_rule rule, uint64_t a, uint64_t b) {
  switch (rule) {
  case KP_RULE_PEAK:
  case KP_RULE_MAX:
    return a > b ? a : b;
  case KP_RULE_MIN:
    return b == 0 || (a != 0 && a < b) ? a : b;
  case KP_RULE_FLAGS:
    return a | b;
  case KP_RULE_TEXT:
    return b == 0 || (a != 0 && a >> 32 <= b >> 32) ? a : b;
  default:
    return kp_add_u64(a, b);
  }
}

/* The cell of a metric that has no stat, or of any 64-bit metric if the profile is not merged. */
static inline uint64_t kp_get(const kp_profile *profile, kp_metric metric, uint32_t row) {
  const uint64_t *cells = profile->columns[metric];
  return cells ? cells[row] : 0;
}

/* The cell of a TOTAL or PEAK metric, as a stat over the profile's ranks. */
static inline kp_stat kp_get_stat(const kp_profile *profile, kp_metric metric, uint32_t row) {
  const kp_stat *stats = profile->columns[metric];
  if (profile->unknown[metric]) {
    return (kp_stat){.unknown = KP_UNKNOWN_ALL};
  }
  return stats && profile->head.merged
             ? stats[row]
             : kp_stat_of(kp_get(profile, metric, row), profile->head.first_rank);
}

static inline kp_u128 kp_get_squares(const kp_profile *profile, kp_metric metric, uint32_t row) {
  const kp_u128 *cells = profile->columns[metric];
  return cells ? cells[row] : 0;
}

/* The cell of a TEXT metric, or "" if it is empty. The text belongs to the profile. */
static inline const char *kp_get_text(const kp_profile *profile, kp_metric metric, uint32_t row) {
  return kp_text(profile, (uint32_t)kp_get(profile, metric, row));
}

/* Combines `value` with a cell of the sort that kp_get reads. */
static inline void kp_put(kp_profile *profile, kp_metric metric, uint32_t row, uint64_t value) {
  if (value == 0 || row == KP_NONE) {
    return;
  }
  uint64_t *cells =
      profile->columns[metric] ? profile->columns[metric] : kp_column(profile, metric);
  if (cells) {
    cells[row] = kp_combine(kp_metric_of(profile, metric)->rule, cells[row], value);
  }
}

/* Likewise for a stat, a sum of squares, and a text, which is copied. */
void kp_put_stat(kp_profile *profile, kp_metric metric, uint32_t row, kp_stat stat);
void kp_put_squares(kp_profile *profile, kp_metric metric, uint32_t row, kp_u128 squares);
void kp_put_text(kp_profile *profile, kp_metric metric, uint32_t row, const char *text);

/* Replaces a TOTAL or PEAK cell. */
void kp_set_stat(kp_profile *profile, kp_metric metric, uint32_t row, kp_stat stat);

/* Puts a cell of any rule into a profile of the same ranks, form and schema. */
void kp_put_cell(kp_profile *into, kp_metric metric, uint32_t row, const kp_profile *from,
                 uint32_t from_row);

/* Combines two figures of the same `ranks` ranks by a rule that has a stat. */
static inline kp_stat kp_combine_stats(kp_rule rule, kp_stat a, kp_stat b, uint32_t ranks) {
  return rule == KP_RULE_PEAK ? kp_stat_larger(a, b, ranks) : kp_stat_add(a, b, ranks);
}

#endif
