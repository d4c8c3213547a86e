#include "kpreport/render/json/order.h"

#include <stdlib.h>
#include <string.h>

#include "formats/model/cost.h"
#include "kpreport/base/memory.h"

static int compare_rows(const void *left, const void *right) {
  const kp_sorted_row *a = left;
  const kp_sorted_row *b = right;
  if (a->group != b->group) {
    return strcmp(a->group, b->group);
  }
  KP_ORDER_BY(b->weight, a->weight)
  if (a->label != b->label) {
    return strcmp(a->label, b->label);
  }
  KP_ORDER_BY(a->label_number, b->label_number)
  KP_ORDER_BY(a->position, b->position)
  KP_ORDER_BY(a->tag, b->tag)
  return 0;
}

static int compare_by_node(const void *left, const void *right) {
  const kp_sorted_row *a = left;
  const kp_sorted_row *b = right;
  KP_ORDER_BY(a->position, b->position)
  return compare_rows(a, b);
}

kp_sorted_row *kp_sort_rows(const kp_profile *profile, const kp_tree *tree, kp_table table,
                            kp_metric weight) {
  const kp_table_info *info = kp_table_of(profile, table);
  bool weight_is_stat =
      weight != KP_NO_METRIC && kp_rule_has_stat(kp_metric_of(profile, weight)->rule);
  uint32_t count = kp_row_count(profile, table);
  kp_sorted_row *rows = kp_xcalloc((size_t)count + 1, sizeof *rows);
  for (uint32_t row = 0; row < count; row++) {
    kp_key key = kp_row_key(profile, table, row);
    rows[row] = (kp_sorted_row){.group = kp_text(profile, info->tag_is_text ? key.tag : 0),
                                .weight = weight_is_stat ? kp_get_stat(profile, weight, row).sum
                                                         : kp_get(profile, weight, row),
                                .label = kp_text(profile, info->label_is_number ? 0 : key.label),
                                .label_number = info->label_is_number ? key.label : 0,
                                .position = tree->nodes[key.node].position,
                                .tag = info->tag_is_text ? 0 : key.tag,
                                .row = row};
  }
  qsort(rows, count, sizeof *rows, weight == KP_NO_METRIC ? compare_by_node : compare_rows);
  rows[count].row = KP_NONE;
  return rows;
}
