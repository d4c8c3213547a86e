/* Rows of a profile's tables, the largest first. The order does not depend on how ranks were
 * merged. The caller frees `rows`, which is NULL when out of memory. */
#ifndef KP_RANKING_H
#define KP_RANKING_H

#include "formats/model/cell.h"

typedef struct {
  uint32_t *rows;
  uint32_t count;
} kp_ranking;

/* By the mean of a metric, or by its highest rank; rows in which that is 0 are left out. */
kp_ranking kp_rank_by_mean(const kp_profile *profile, kp_metric metric);
kp_ranking kp_rank_by_max(const kp_profile *profile, kp_metric metric);

/* The table of labels by cost, which is device time where there is some. */
kp_ranking kp_rank_labels(const kp_profile *profile);

/* The first `most` of those that are work (see kp_kind_is_work), with no sorting of the rest. */
kp_ranking kp_rank_top_work(const kp_profile *profile, uint32_t most);

/* The name of a row of the table of spaces. */
static inline const char *kp_space_name(const kp_profile *profile, uint32_t row) {
  return kp_text(profile, kp_row_key(profile, KP_TABLE_SPACES, row).tag);
}

#endif
