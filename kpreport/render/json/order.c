#include "kpreport/render/json/order.h"

#include "analysis/run_facts.h"
#include "formats/model/cost.h"
#include "kpreport/base/memory.h"

typedef struct {
  const kp_profile *profile;
  const kp_tree *tree;
  kp_table table;
  kp_metric weight;
} ordering;

static kp_u128 weight_of(const ordering *order, uint32_t row) {
  if (kp_rule_has_stat(kp_metric_of(order->profile, order->weight)->rule)) {
    return kp_get_stat(order->profile, order->weight, row).sum;
  }
  return kp_get(order->profile, order->weight, row);
}

static int compare_rows(const void *left, const void *right, void *context) {
  const ordering *order = context;
  const kp_profile *profile = order->profile;
  const kp_table_info *info = kp_table_of(profile, order->table);
  const kp_tree_node *nodes = order->tree->nodes;
  uint32_t rows[] = {*(const uint32_t *)left, *(const uint32_t *)right};
  kp_key a = kp_row_key(profile, order->table, rows[0]);
  kp_key b = kp_row_key(profile, order->table, rows[1]);
  if (order->weight == KP_NO_METRIC) {
    KP_ORDER_BY(nodes[a.node].position, nodes[b.node].position)
  }
  if (info->tag_is_text && a.tag != b.tag) {
    return strcmp(kp_text(profile, a.tag), kp_text(profile, b.tag));
  }
  KP_ORDER_BY(weight_of(order, rows[1]), weight_of(order, rows[0]))
  if (!info->label_is_number && a.label != b.label) {
    return strcmp(kp_text(profile, a.label), kp_text(profile, b.label));
  }
  KP_ORDER_BY(a.label, b.label)
  KP_ORDER_BY(nodes[a.node].position, nodes[b.node].position)
  KP_ORDER_BY(a.tag, b.tag)
  return 0;
}

uint32_t *kp_report_order(const kp_profile *profile, const kp_tree *tree, kp_table table,
                          kp_metric weight) {
  ordering order = {profile, tree, table, weight};
  return kp_allocated(kp_rows_in_order(profile, table, compare_rows, &order));
}
