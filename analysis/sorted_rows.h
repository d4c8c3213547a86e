/* Rows of a profile's tables, the largest first. The order does not depend on how ranks were
 * merged. The caller frees `rows`, which is NULL when out of memory. */
#ifndef KP_SORTED_ROWS_H
#define KP_SORTED_ROWS_H

#include "formats/model/cell.h"

typedef struct {
  uint32_t *rows;
  uint32_t count;
} kp_sorted_rows;

/* The rows of the metric's table, by its mean or by its highest rank. Rows in which that is 0 are
 * left out. */
kp_sorted_rows kp_rows_by_mean(const kp_profile *profile, kp_metric metric);
kp_sorted_rows kp_rows_by_max(const kp_profile *profile, kp_metric metric);

/* As kp_rows_by_max, but only the rows of one memory space, given as its row among the spaces. */
kp_sorted_rows kp_rows_in_space(const kp_profile *profile, kp_metric metric, uint32_t space);

/* The table of labels by cost, which is device time where there is some. */
kp_sorted_rows kp_labels_by_cost(const kp_profile *profile);

/* The first `most` of those that are work (see kp_kind_is_work), with no sorting of the rest. */
kp_sorted_rows kp_costliest_work(const kp_profile *profile, uint32_t most);

/* The name of a row of the table of spaces. */
static inline const char *kp_space_name(const kp_profile *profile, uint32_t row) {
  return kp_text(profile, kp_row_key(profile, KP_TABLE_SPACES, row).tag);
}

#endif
