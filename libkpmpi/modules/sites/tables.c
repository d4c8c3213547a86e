#include "libkpmpi/modules/sites/tables.h"

kp_sample_tables kp_declare_sample_table(const char *name, kp_table_writer write) {
#define TABLE_INFO(member, table_name, label_name, tag_name, with_node)                            \
  const kp_table_info member = {                                                                   \
      .name = (table_name), .label = (label_name), .tag = (tag_name), .has_node = (with_node)};
#define TABLE_ADDRESS(member, ...) &(member),
#define METRIC_INFO(member, table, metric_name, unit) {&(table), metric_name, KP_UNIT_##unit},
  KP_SAMPLE_TABLES(TABLE_INFO)
  const kp_table_info *const tables[] = {KP_SAMPLE_TABLES(TABLE_ADDRESS)};
  const struct {
    const kp_table_info *table;
    const char *name;
    kp_unit unit;
  } metrics[] = {KP_SAMPLE_METRICS(METRIC_INFO)};

  const kp_table_info *const *wanted = tables;
  while (strcmp((*wanted)->name, name) != 0) {
    wanted++;
  }
  kp_table_info info = **wanted;
  info.tag_is_text = *wanted == &gaps;
  kp_table table = kp_declare_table(&info, write);
  for (size_t i = 0; i < sizeof metrics / sizeof *metrics; i++) {
    if (metrics[i].table == *wanted) {
      kp_declare_metric(&(kp_metric_info){
          .table = table, .name = metrics[i].name, .unit = metrics[i].unit, .detail = true});
    }
  }
  return kp_sample_tables_of(kp_declared_schema());
}
