#include "formats/model/series_table.h"

#include <stdlib.h>

#include "formats/model/cell.h"
#include "formats/model/cost.h"
#include "formats/model/keep_rows.h"

typedef struct {
  kp_u128 weight;
  uint32_t node;
} weighed_node;

/* A parent weighs no less than its child and has the lower number, so it comes first. */
static int heaviest_first(const void *left, const void *right) {
  const weighed_node *a = left;
  const weighed_node *b = right;
  KP_ORDER_BY(b->weight, a->weight)
  return a->node < b->node ? -1 : 1;
}

/* Fills `list` with the nodes that have rows, heaviest first, and returns their number. `rows_of`
 * starts as zeros, one for each node. */
static uint32_t weigh_nodes(const kp_profile *profile, kp_table table, uint32_t *rows_of,
                            weighed_node *list) {
  uint32_t count = 0;
  for (uint32_t row = 0; row < kp_row_count(profile, table); row++) {
    uint32_t node = kp_row_key(profile, table, row).node;
    if (rows_of[node]++ == 0) {
      kp_u128 time = kp_add_u128(kp_get_stat(profile, KP_NODE_TIME, node).sum,
                                 kp_get_stat(profile, KP_NODE_GPU, node).sum);
      list[count++] = (weighed_node){node == KP_ROOT ? KP_U128_MAX : time, node};
    }
  }
  qsort(list, count, sizeof *list, heaviest_first);
  return count;
}

void kp_trim_series(kp_profile *profile) {
  kp_table table = kp_table_find(&profile->schema, ((kp_table_info)KP_SERIES_TABLE).name);
  uint32_t rows = kp_row_count(profile, table);
  if (profile->failed || rows <= KP_MAX_MERGED_SERIES_ROWS) {
    return;
  }
  uint32_t *rows_of = calloc(kp_row_count(profile, KP_TABLE_NODES), sizeof *rows_of);
  weighed_node *list = calloc(rows, sizeof *list);
  bool *kept = calloc(rows, sizeof *kept);
  profile->failed |= !rows_of || !list || !kept;
  if (!profile->failed) {
    /* Some room is left, so that the next merge need not trim again. */
    uint32_t total = 0;
    for (uint32_t i = 0, count = weigh_nodes(profile, table, rows_of, list); i < count; i++) {
      total += rows_of[list[i].node];
      if (i > 0 && total > KP_MAX_MERGED_SERIES_ROWS / 4 * 3) {
        rows_of[list[i].node] = 0;
      }
    }
    for (uint32_t row = 0; row < rows; row++) {
      kept[row] = rows_of[kp_row_key(profile, table, row).node] > 0;
    }
    kp_keep_rows(profile, table, kept);
  }
  free(rows_of);
  free(list);
  free(kept);
}
