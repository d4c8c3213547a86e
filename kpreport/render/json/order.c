#include "kpreport/render/json/order.h"

#include <stdlib.h>
#include <string.h>

#include "formats/model/cell.h"

static int compare_rows(const void *left, const void *right) {
  const kp_sorted_row *a = left;
  const kp_sorted_row *b = right;
  if (a->group != b->group) {
    return strcmp(a->group, b->group);
  }
  if (a->weight != b->weight) {
    return a->weight > b->weight ? -1 : 1;
  }
  if (a->label != b->label) {
    return strcmp(a->label, b->label);
  }
  return (a->place > b->place) - (a->place < b->place);
}

static int compare_by_node(const void *left, const void *right) {
  const kp_sorted_row *a = left;
  const kp_sorted_row *b = right;
  return a->place != b->place ? (a->place < b->place ? -1 : 1) : compare_rows(a, b);
}

kp_sorted_row *kp_sort_rows(const kp_profile *profile, const kp_tree *tree, kp_table table,
                            kp_metric weight) {
  uint32_t count = kp_row_count(profile, table);
  kp_sorted_row *rows = calloc((size_t)count + 1, sizeof *rows);
  if (!rows) {
    return NULL;
  }
  for (uint32_t row = 0; row < count; row++) {
    kp_key key = kp_row_key(profile, table, row);
    bool grouped = kp_tables[table].tag_is_text;
    rows[row] = (kp_sorted_row){
        .group = kp_text(profile, grouped ? key.tag : 0),
        .weight = weight == KP_METRIC_COUNT    ? 0
                  : kp_metric_has_stat(weight) ? kp_get_stat(profile, weight, row).sum
                                               : kp_get(profile, weight, row),
        .label = kp_text(profile, key.label),
        .place = (uint64_t)tree->nodes[key.node].position << 32 | (grouped ? 0 : key.tag),
        .row = row};
  }
  qsort(rows, count, sizeof *rows, weight == KP_METRIC_COUNT ? compare_by_node : compare_rows);
  rows[count].row = KP_NONE;
  return rows;
}
