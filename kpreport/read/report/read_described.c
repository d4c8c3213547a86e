/* The report's "schema", which describes the tables and metrics that are not built in. */
#include "kpreport/read/report/reading.h"

/* The place of the member's text in `names`. One that is not there is past the last. */
static uint32_t choice(const cJSON *item, const char *key, const char *const *names) {
  uint32_t place = 0;
  while (names[place] && strcmp(names[place], kp_member_text(item, key)) != 0) {
    place++;
  }
  return place;
}

static bool is_set(const cJSON *item, const char *key) {
  return cJSON_IsTrue(kp_member(item, key));
}

static const char *text_or_null(const cJSON *item, const char *key) {
  return cJSON_GetStringValue(kp_member(item, key));
}

static bool is_listed(const cJSON *tables, const char *name) {
  const cJSON *item = NULL;
  cJSON_ArrayForEach(item, tables) {
    if (strcmp(kp_member_text(item, "name"), name) == 0) {
      return true;
    }
  }
  return false;
}

static bool add_descriptions(kp_profile *profile, const cJSON *schema, kp_error *error) {
  const cJSON *tables = kp_member(schema, "tables");
  const cJSON *metrics = kp_member(schema, "metrics");
  const cJSON *item = NULL;
  cJSON_ArrayForEach(item, tables) {
    kp_profile_add_table(profile,
                         &(kp_table_info){.name = kp_member_text(item, "name"),
                                          .has_node = is_set(item, "has_node"),
                                          .outlives_node = is_set(item, "outlives_node"),
                                          .label = text_or_null(item, "label"),
                                          .label_is_number = is_set(item, "label_is_number"),
                                          .tag = text_or_null(item, "tag"),
                                          .tag_is_text = is_set(item, "tag_is_text")});
  }
  cJSON_ArrayForEach(item, metrics) {
    kp_metric_info info = {
        .table = kp_table_find(&profile->schema, kp_member_text(item, "table")),
        .name = kp_member_text(item, "name"),
        .unit = choice(item, "unit", kp_unit_names),
        .rule = choice(item, "rule", kp_rule_names),
        .scope = choice(item, "scope", kp_scope_names),
        .detail = is_set(item, "detail"),
        .derived = text_or_null(item, "source") != NULL,
        .source = text_or_null(item, "source"),
        .source_table = kp_table_find(&profile->schema, kp_member_text(item, "source_table"))};
    if (info.table == KP_NO_TABLE && !is_listed(tables, kp_member_text(item, "table"))) {
      return KP_FAIL(error,
                     "\"schema\" has a metric of the table \"%.80s\", which it does not describe",
                     kp_member_text(item, "table"));
    }
    kp_profile_add_metric(profile, &info);
  }
  return true;
}

bool kp_read_descriptions(kp_reading *in, kp_span report) {
  kp_span_walk walk = kp_span_enter(report);
  while (kp_span_next(&walk, in->error)) {
    if (kp_span_key_is(&walk, "schema")) {
      cJSON *schema = kp_span_parse(walk.value, in->error);
      bool parsed = schema && add_descriptions(in->profile, schema, in->error);
      cJSON_Delete(schema);
      return parsed;
    }
  }
  return !walk.failed;
}
