#include "formats/model/columns.h"

static bool has_same_keys(const kp_table_info *a, const kp_table_info *b) {
  return a->has_node == b->has_node && !a->label == !b->label && !a->tag == !b->tag &&
         a->label_is_number == b->label_is_number && a->tag_is_text == b->tag_is_text;
}

kp_table kp_find_columns(const kp_schema *schema, const kp_table_info *table,
                         const kp_metric_info *columns, uint32_t count, kp_metric *metrics) {
  kp_table number = kp_table_find(schema, table->name);
  if (!has_same_keys(&schema->tables[number], table)) {
    number = KP_NO_TABLE;
  }
  for (uint32_t i = 0; i < count; i++) {
    metrics[i] = kp_metric_find(schema, number, columns[i].name);
    if (schema->metrics[metrics[i]].rule != columns[i].rule) {
      metrics[i] = KP_NO_METRIC;
    }
  }
  return number;
}
