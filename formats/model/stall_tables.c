#include "formats/model/stall_tables.h"

#include <string.h>

const char *const kp_stall_activity_names[KP_STALL_ACTIVITIES] = {
    "host-code", "kernel", "device", "mpi-call", "polling", "finalizing"};

const char *const kp_awaited_kind_names[KP_AWAITS_KINDS] = {"unknown", "send", "receive", "probe",
                                                            "collective"};

/* A file may give the name to a metric of another sort, whose cells would be misread. */
static kp_metric find_metric(const kp_schema *schema, kp_table table, const char *name,
                             kp_rule rule) {
  kp_metric metric = kp_metric_find(schema, table, name);
  return schema->metrics[metric].rule == rule ? metric : KP_NO_METRIC;
}

static kp_table find_table(const kp_schema *schema, const char *name) {
  kp_table table = kp_table_find(schema, name);
  return schema->tables[table].label_is_number ? table : KP_NO_TABLE;
}

kp_stall_tables kp_stall_tables_of(const kp_schema *schema) {
  kp_stall_tables found;
#define FIND_TABLE(member, name, ...) found.member = find_table(schema, name);
#define FIND_METRIC(member, table, name, unit, rule)                                               \
  found.member = find_metric(schema, found.table, name, KP_RULE_##rule);
  KP_STALL_TABLES(FIND_TABLE)
  KP_STALL_METRICS(FIND_METRIC)
  return found;
}

bool kp_mpi_call_is_poll(const char *name) {
  static const char *const starts[] = {"MPI_Test",     "MPI_Iprobe",   "MPI_Improbe",
                                       "MPI_Parrived", "MPI_Win_test", "MPI_Request_get_status"};
  for (size_t i = 0; i < sizeof starts / sizeof *starts; i++) {
    if (strncmp(name, starts[i], strlen(starts[i])) == 0) {
      return true;
    }
  }
  return false;
}
