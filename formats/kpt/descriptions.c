#include "formats/kpt/descriptions.h"

enum {
  HAS_NODE = 1,
  LABEL_IS_NUMBER = 2,
  TAG_IS_TEXT = 4,
  TAG_IS_KIND = 8,
  OUTLIVES_NODE = 16,
  DERIVED = 32,
  DETAIL = 64
};

static uint8_t *put_name(uint8_t *out, const char *name) {
  return kp_varint_put_bytes(out, name ? name : "", name ? strlen(name) : 0);
}

uint8_t *kp_descriptions_write(uint8_t *out, const kp_schema *schema) {
  out = kp_varint_put(out, schema->table_count);
  for (kp_table table = 0; table < schema->table_count; table++) {
    const kp_table_info *info = &schema->tables[table];
    out = kp_varint_put(out, table);
    out = put_name(out, info->name);
    out = put_name(out, info->label);
    out = put_name(out, info->tag);
    *out++ = (uint8_t)(info->has_node * HAS_NODE | info->label_is_number * LABEL_IS_NUMBER |
                       info->tag_is_text * TAG_IS_TEXT | info->tag_is_kind * TAG_IS_KIND |
                       info->outlives_node * OUTLIVES_NODE | info->derived * DERIVED);
  }
  out = kp_varint_put(out, schema->metric_count - 1);
  for (kp_metric metric = 1; metric < schema->metric_count; metric++) {
    const kp_metric_info *info = &schema->metrics[metric];
    out = kp_varint_put(out, info->table);
    out = kp_varint_put(out, info->id);
    out = put_name(out, info->name);
    out = kp_varint_put(out, info->unit);
    out = kp_varint_put(out, info->rule);
    out = kp_varint_put(out, info->scope);
    *out++ = (uint8_t)(info->derived * DERIVED | info->detail * DETAIL);
    out = kp_varint_put(out, info->source_table);
    out = put_name(out, info->source);
  }
  return out;
}

void kp_descriptions_assume(kp_file_schema *file) {
  memset(file->metrics, KP_NO_METRIC, sizeof file->metrics);
  for (kp_table table = 0; table <= KP_NO_TABLE; table++) {
    file->tables[table] = (uint8_t)(table < KP_TABLE_COUNT ? table : KP_NO_TABLE);
  }
  for (kp_metric metric = 1; metric < KP_METRIC_COUNT; metric++) {
    file->metrics[kp_metrics[metric].table][kp_metrics[metric].id] = (uint8_t)metric;
  }
}

/* Returns `name`, or NULL if the file has an empty one. */
static const char *get_name(kp_cursor *in, char name[KP_MAX_METRIC_NAME + 1]) {
  size_t length = 0;
  const char *text = kp_cursor_bytes(in, KP_MAX_METRIC_NAME, &length);
  memcpy(name, text, length);
  name[length] = '\0';
  return name[0] ? name : NULL;
}

static kp_table read_table(kp_cursor *in, kp_profile *profile) {
  char names[3][KP_MAX_METRIC_NAME + 1];
  kp_table_info info = {.name = get_name(in, names[0])};
  info.label = get_name(in, names[1]);
  info.tag = get_name(in, names[2]);
  uint64_t flags = kp_varint_get(in);
  info.has_node = flags & HAS_NODE;
  info.label_is_number = flags & LABEL_IS_NUMBER;
  info.tag_is_text = flags & TAG_IS_TEXT;
  info.tag_is_kind = flags & TAG_IS_KIND;
  info.outlives_node = flags & OUTLIVES_NODE;
  info.derived = flags & DERIVED;
  in->bad |= !info.name;
  return in->bad ? KP_NO_TABLE : kp_profile_add_table(profile, &info);
}

static void read_metric(kp_cursor *in, kp_profile *profile, kp_file_schema *file) {
  char names[2][KP_MAX_METRIC_NAME + 1];
  uint32_t table = kp_varint_get_u32(in, KP_MAX_TABLES - 1);
  uint32_t id = kp_varint_get_u32(in, KP_MAX_COLUMNS - 1);
  kp_metric_info info = {.table = file->tables[table], .name = get_name(in, names[0])};
  info.unit = kp_varint_get_u32(in, UINT8_MAX);
  info.rule = kp_varint_get_u32(in, UINT8_MAX);
  info.scope = kp_varint_get_u32(in, UINT8_MAX);
  uint64_t flags = kp_varint_get(in);
  info.derived = flags & DERIVED;
  info.detail = flags & DETAIL;
  info.source_table = file->tables[kp_varint_get_u32(in, KP_MAX_TABLES - 1)];
  info.source = get_name(in, names[1]);
  in->bad |= !info.name;
  if (!in->bad && info.table != KP_NO_TABLE) {
    file->metrics[table][id] = (uint8_t)kp_profile_add_metric(profile, &info);
  }
}

void kp_descriptions_read(kp_cursor *in, kp_profile *profile, kp_file_schema *file) {
  for (uint32_t left = kp_varint_get_u32(in, KP_MAX_TABLES); left > 0 && !in->bad; left--) {
    uint32_t number = kp_varint_get_u32(in, KP_MAX_TABLES - 1);
    kp_table table = read_table(in, profile);
    if (table != file->tables[number]) {
      file->tables[number] = (uint8_t)table;
      memset(file->metrics[number], KP_NO_METRIC, sizeof file->metrics[number]);
    }
  }
  for (uint32_t left = kp_varint_get_u32(in, KP_MAX_TABLES * KP_MAX_COLUMNS); left > 0 && !in->bad;
       left--) {
    read_metric(in, profile, file);
  }
}
