#include "formats/model/shapes.h"

kp_shape_table kp_shape_table_of(const kp_schema *schema) {
  kp_shape_table shapes = {.table = kp_table_find(schema, KP_SHAPE_TABLE)};
#define FIND(member, name, ...) shapes.member = kp_metric_find(schema, shapes.table, name);
  KP_SHAPE_METRICS(FIND)
#undef FIND
  return shapes;
}
