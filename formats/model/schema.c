#include "formats/model/schema.h"

#include <string.h>

#define DERIVED .derived = true
#define OUTLIVES_NODE .has_node = true, .outlives_node = true
#define FROM(table, name) DERIVED, .source = (name), .source_table = KP_TABLE_##table
#define SUBTREE .scope = KP_SCOPE_SUBTREE
#define OF_CALLS .scope = KP_SCOPE_CALL
#define DETAIL .detail = true
#define IMBALANCE KP_SHOW_IMBALANCE
#define SHOW(how) .show = (KP_SHOW_##how)

#define TABLE(symbol, text, label_name, tag_name, ...)                                             \
  {.name = (text), .label = (label_name), .tag = (tag_name), __VA_ARGS__},
const kp_table_info kp_tables[KP_TABLE_COUNT] = {KP_BUILT_IN_TABLES(TABLE)};

#define METRIC(symbol, in, number, text, measure, merge, ...)                                      \
  {.table = KP_TABLE_##in,                                                                         \
   .id = (number),                                                                                 \
   .name = (text),                                                                                 \
   .unit = KP_UNIT_##measure,                                                                      \
   .rule = KP_RULE_##merge,                                                                        \
   __VA_ARGS__},
const kp_metric_info kp_metrics[KP_METRIC_COUNT] = {{.table = KP_NO_TABLE, .name = ""},
                                                    KP_BUILT_IN_METRICS(METRIC)};

static kp_metric append_metric(kp_schema *schema, kp_metric_info info) {
  kp_table_info *table = &schema->tables[info.table];
  kp_metric metric = schema->metric_count;
  info.column = table->metric_count;
  schema->metrics[metric] = info;
  schema->metric_count++;
  table->metrics[table->metric_count++] = (uint8_t)metric;
  return metric;
}

void kp_schema_reset(kp_schema *schema) {
  memcpy(schema->tables, kp_tables, sizeof kp_tables);
  schema->table_count = KP_TABLE_COUNT;
  schema->metrics[KP_NO_METRIC] = kp_metrics[KP_NO_METRIC];
  schema->metric_count = 1;
  while (schema->metric_count < KP_METRIC_COUNT) {
    append_metric(schema, kp_metrics[schema->metric_count]);
  }
}

kp_table kp_table_find(const kp_schema *schema, const char *name) {
  for (kp_table table = 0; table < schema->table_count; table++) {
    if (strcmp(schema->tables[table].name, name) == 0) {
      return table;
    }
  }
  return KP_NO_TABLE;
}

kp_metric kp_metric_find(const kp_schema *schema, kp_table table, const char *name) {
  const kp_table_info *info = &schema->tables[table];
  for (uint32_t i = 0; i < info->metric_count; i++) {
    if (strcmp(schema->metrics[info->metrics[i]].name, name) == 0) {
      return info->metrics[i];
    }
  }
  return KP_NO_METRIC;
}

static bool same_name(const char *a, const char *b) { return strcmp(a ? a : "", b ? b : "") == 0; }

static bool ends_with(const char *name, const char *end) {
  return strlen(name) >= strlen(end) && strcmp(name + strlen(name) - strlen(end), end) == 0;
}

/* A name is safe as it stands in CSV and on a terminal, and is no key that the report uses. */
static bool name_is_allowed(const char *name) {
  static const char *const taken[] = {"id",      "parent", "path",       "node",
                                      "call",    "format", "version",    "schema",
                                      "kernels", "memory", "peak_bytes", "frames"};
  for (size_t i = 0; i < sizeof taken / sizeof *taken; i++) {
    if (strcmp(name, taken[i]) == 0) {
      return false;
    }
  }
  size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_.:-");
  return name[0] >= 'a' && name[length] == '\0' && length <= KP_MAX_METRIC_NAME &&
         !ends_with(name, "_s") && !ends_with(name, "_pct");
}

static bool same_table(const kp_table_info *a, const kp_table_info *b) {
  return same_name(a->label, b->label) && same_name(a->tag, b->tag) && a->has_node == b->has_node &&
         a->label_is_number == b->label_is_number && a->tag_is_text == b->tag_is_text &&
         a->tag_is_kind == b->tag_is_kind && a->derived == b->derived &&
         a->outlives_node == b->outlives_node;
}

kp_table kp_schema_add_table(kp_schema *schema, const kp_table_info *info) {
  kp_table table = kp_table_find(schema, info->name);
  if (table != KP_NO_TABLE) {
    return same_table(&schema->tables[table], info) ? table : KP_NO_TABLE;
  }
  bool label_is_allowed = !info->label || name_is_allowed(info->label);
  bool tag_is_allowed =
      !info->tag || (name_is_allowed(info->tag) && !same_name(info->tag, info->label));
  if (!name_is_allowed(info->name) || !label_is_allowed || !tag_is_allowed || info->tag_is_kind ||
      info->derived || schema->table_count == KP_NO_TABLE) {
    return KP_NO_TABLE;
  }
  table = schema->table_count;
  schema->tables[table] = *info;
  schema->tables[table].metric_count = 0;
  schema->table_count++;
  return table;
}

static bool same_metric(const kp_metric_info *a, const kp_metric_info *b) {
  return a->unit == b->unit && a->rule == b->rule && a->scope == b->scope &&
         a->derived == b->derived && same_name(a->source, b->source);
}

/* The other built-in tables have no place in the report for a further metric. */
static bool table_takes(const kp_schema *schema, const kp_metric_info *info) {
  if (info->table == KP_TABLE_RANKS) {
    return !kp_rule_has_stat(info->rule);
  }
  bool is_described = info->table >= KP_TABLE_COUNT && info->table < schema->table_count;
  return is_described || info->table == KP_TABLE_NODES || info->table == KP_TABLE_LABELS;
}

kp_metric kp_schema_add_metric(kp_schema *schema, const kp_metric_info *info) {
  const kp_table_info *table = &schema->tables[info->table];
  kp_metric metric = kp_metric_find(schema, info->table, info->name);
  if (metric != KP_NO_METRIC) {
    return same_metric(&schema->metrics[metric], info) ? metric : KP_NO_METRIC;
  }
  bool is_key = same_name(info->name, table->label) || same_name(info->name, table->tag);
  bool is_understood = info->unit <= KP_UNIT_BYTES && info->rule <= KP_RULE_TEXT &&
                       info->scope <= KP_SCOPE_CALL &&
                       (!info->source || (info->derived && info->rule == KP_RULE_TOTAL));
  bool has_room = table->metric_count < KP_MAX_COLUMNS && schema->metric_count < KP_MAX_METRICS;
  if (!table_takes(schema, info) || !name_is_allowed(info->name) || is_key || !is_understood ||
      !has_room) {
    return KP_NO_METRIC;
  }
  kp_metric_info added = *info;
  added.id = table->metric_count;
  added.show = 0;
  return append_metric(schema, added);
}

uint32_t kp_described_metrics(const kp_schema *schema, kp_table table,
                              kp_metric metrics[KP_MAX_COLUMNS]) {
  uint32_t count = 0;
  for (uint32_t i = 0; i < schema->tables[table].metric_count; i++) {
    kp_metric metric = schema->tables[table].metrics[i];
    if (kp_metric_is_built_in(metric)) {
      continue;
    }
    uint32_t at = count++;
    for (;
         at > 0 && strcmp(schema->metrics[metrics[at - 1]].name, schema->metrics[metric].name) > 0;
         at--) {
      metrics[at] = metrics[at - 1];
    }
    metrics[at] = metric;
  }
  return count;
}

bool kp_space_is_host(const char *space) {
  return strstr(space, "Host") != NULL || strcmp(space, "HBW") == 0;
}

const char *kp_kind_name(uint32_t kind) {
  static const char *const names[KP_KIND_COUNT] = {"root", "region", "for",   "reduce",
                                                   "scan", "single", "copy",  "fence",
                                                   "mpi",  "mark",   "device"};
  return kind < KP_KIND_COUNT ? names[kind] : "unknown";
}

const char *kp_timing_name(uint64_t timing) {
  static const char *const names[KP_TIMING_COUNT] = {"unknown", "host",        "device",
                                                     "fenced",  "launch-only", "sampled"};
  return timing < KP_TIMING_COUNT ? names[timing] : "unknown";
}

const char *kp_state_name(uint64_t state) {
  static const char *const names[KP_STATE_COUNT] = {
      "complete",  "checkpoint", "exit",    "SIGSEGV", "SIGBUS",    "SIGFPE", "SIGILL",
      "SIGABRT",   "SIGTERM",    "SIGINT",  "SIGXCPU", "damaged",   "SIGHUP", "SIGQUIT",
      "SIGUSR1",   "SIGUSR2",    "SIGALRM", "SIGPIPE", "SIGTRAP",   "SIGSYS", "SIGXFSZ",
      "SIGVTALRM", "SIGPROF",    "SIGIO",   "SIGPWR",  "SIGSTKFLT", "SIGRT",  "finalized-early"};
  return state < KP_STATE_COUNT ? names[state] : "unknown";
}
