/* The report's "schema", and the tables that are not built in. Both go by name, so that they do not
 * depend on which rank was read first. */
#include "kpreport/render/json/writing.h"

/* The described table whose name comes next after that of `table`; the first after KP_NO_TABLE. */
static kp_table next_table(const kp_schema *schema, kp_table table) {
  const char *after = table == KP_NO_TABLE ? "" : schema->tables[table].name;
  kp_table next = KP_NO_TABLE;
  for (kp_table other = KP_TABLE_COUNT; other < schema->table_count; other++) {
    const char *name = schema->tables[other].name;
    if (strcmp(name, after) > 0 &&
        (next == KP_NO_TABLE || strcmp(name, schema->tables[next].name) < 0)) {
      next = other;
    }
  }
  return next;
}

static void describe_table(kp_json *json, const kp_table_info *info) {
  kp_json_object(json, NULL);
  kp_json_string(json, "name", info->name);
  kp_json_bool(json, "has_node", info->has_node);
  kp_json_bool(json, "outlives_node", info->outlives_node);
  kp_json_string(json, "label", info->label);
  kp_json_bool(json, "label_is_number", info->label_is_number);
  kp_json_string(json, "tag", info->tag);
  kp_json_bool(json, "tag_is_text", info->tag_is_text);
  kp_json_end_object(json);
}

static void describe_metrics(kp_json *json, const kp_schema *schema, kp_table table) {
  kp_metric metrics[KP_MAX_COLUMNS];
  uint32_t count = kp_described_metrics(schema, table, metrics);
  for (uint32_t i = 0; i < count; i++) {
    const kp_metric_info *info = &schema->metrics[metrics[i]];
    kp_json_object(json, NULL);
    kp_json_string(json, "table", schema->tables[table].name);
    kp_json_string(json, "name", info->name);
    kp_json_string(json, "unit", kp_unit_names[info->unit]);
    kp_json_string(json, "rule", kp_rule_names[info->rule]);
    kp_json_string(json, "scope", kp_scope_names[info->scope]);
    kp_json_bool(json, "detail", info->detail);
    if (info->source) {
      kp_json_string(json, "source", info->source);
      kp_json_string(json, "source_table", schema->tables[info->source_table].name);
    }
    kp_json_end_object(json);
  }
}

void kp_write_descriptions(kp_writing *out) {
  const kp_schema *schema = &out->profile->schema;
  if (schema->table_count == KP_TABLE_COUNT && schema->metric_count == KP_METRIC_COUNT) {
    return;
  }
  out->json.line_depth = KP_LINE_DEPTH + 1;
  kp_json_object(&out->json, "schema");
  kp_json_array(&out->json, "tables");
  for (kp_table table = KP_NO_TABLE; (table = next_table(schema, table)) != KP_NO_TABLE;) {
    describe_table(&out->json, &schema->tables[table]);
  }
  kp_json_end_array(&out->json);
  kp_json_array(&out->json, "metrics");
  for (kp_table table = 0; table < KP_TABLE_COUNT; table++) {
    describe_metrics(&out->json, schema, table);
  }
  for (kp_table table = KP_NO_TABLE; (table = next_table(schema, table)) != KP_NO_TABLE;) {
    describe_metrics(&out->json, schema, table);
  }
  kp_json_end_array(&out->json);
  kp_json_end_object(&out->json);
  out->json.line_depth = KP_LINE_DEPTH;
}

void kp_write_described_tables(kp_writing *out) {
  const kp_schema *schema = &out->profile->schema;
  for (kp_table table = KP_NO_TABLE; (table = next_table(schema, table)) != KP_NO_TABLE;) {
    kp_write_list(out, schema->tables[table].name, table, KP_NO_METRIC);
  }
}
