/* The report's nodes, and its lists that stand for the rows of a table. */
#include <stdlib.h>
#include <string.h>

#include "kpreport/base/memory.h"
#include "kpreport/read/report/reading.h"

uint32_t kp_read_row(kp_reading *in, kp_table table, kp_key key) {
  uint32_t known = kp_row_count(in->profile, table);
  if (table != KP_TABLE_RANKS && known >= KP_MAX_ROWS) {
    kp_error_set(in->error, "its %s pass the limit of %d", kp_table_of(in->profile, table)->name,
                 KP_MAX_ROWS);
    return KP_NONE;
  }
  uint32_t row = kp_row_add(in->profile, table, key);
  kp_check_memory(!in->profile->failed);
  if (row < known && (kp_table_of(in->profile, table)->tag_is_kind || table == KP_TABLE_SECTIONS)) {
    kp_error_set(in->error, "\"%.200s\" is listed twice", kp_text(in->profile, key.label));
    return KP_NONE;
  }
  return row;
}

static bool read_site(kp_reading *in, const cJSON *item, kp_metric metric, uint32_t row) {
  const cJSON *value = kp_member(item, "site");
  long double line = 0;
  const char *stack = kp_member_text(item, "site_stack");
  if (!value || *stack) {
    kp_put_text(in->profile, metric, row, stack);
    return true;
  }
  if (!kp_member_figure(value, "line", 0, &line, in->error)) {
    return false;
  }
  /* The form of a resolved site: see "Sites" in docs/kpt-format.md. */
  const char *function = kp_member_text(value, "function");
  char *text = kp_xasprintf("=%u\n%.*s\n%s", (uint32_t)kp_whole(line), (int)strcspn(function, "\n"),
                            function, kp_member_text(value, "file"));
  kp_put_text(in->profile, metric, row, text);
  free(text);
  return true;
}

uint32_t kp_read_place(const kp_reading *in, const cJSON *item) {
  uint32_t node = kp_node_list_find(&in->nodes, kp_member(item, "node"));
  if (node != KP_NONE) {
    return node;
  }
  node = KP_ROOT;
  const cJSON *path = kp_member(item, "path");
  const cJSON *label = NULL;
  cJSON_ArrayForEach(label, path) {
    uint32_t child =
        cJSON_IsString(label) ? kp_child_find(in->profile, node, label->valuestring) : KP_NONE;
    if (child == KP_NONE) {
      break;
    }
    node = child;
  }
  return node;
}

static bool read_kind(const kp_reading *in, const cJSON *item, uint32_t *kind) {
  const char *name = kp_required_text(item, "kind", in->error);
  if (!name) {
    return false;
  }
  *kind = kp_kind_find(name, strlen(name));
  if (*kind == KP_NONE) {
    return KP_FAIL(in->error, "\"%.40s\" is no kind of node that this kpmpi knows", name);
  }
  return true;
}

static bool read_key_part(kp_reading *in, const cJSON *item, const char *name, bool is_text,
                          uint32_t *part) {
  long double number = 0;
  if (name && is_text) {
    *part = kp_intern_text(in->profile, kp_member_text(item, name));
  } else if (name) {
    if (!kp_member_figure(item, name, 0, &number, in->error)) {
      return false;
    }
    *part = number < KP_NONE ? (uint32_t)number : KP_NONE;
  }
  return true;
}

uint32_t kp_read_item_row(kp_reading *in, const cJSON *item) {
  const kp_table_info *info = kp_table_of(in->profile, in->table);
  bool is_built_in = in->table < KP_TABLE_COUNT;
  kp_key key = {.node = info->has_node ? kp_read_place(in, item) : KP_ROOT};
  if ((is_built_in && !kp_required_text(item, info->label, in->error)) ||
      !read_key_part(in, item, info->label, !info->label_is_number, &key.label)) {
    return KP_NONE;
  }
  bool has_tag = true;
  if (info->tag_is_kind) {
    has_tag = read_kind(in, item, &key.tag);
  } else if (is_built_in && info->tag_is_text) {
    key.tag = in->space;
  } else {
    has_tag = read_key_part(in, item, info->tag, info->tag_is_text, &key.tag);
  }
  return has_tag ? kp_read_row(in, in->table, key) : KP_NONE;
}

static bool read_item(const cJSON *item, void *context) {
  kp_reading *in = context;
  uint32_t row = kp_read_item_row(in, item);
  return row != KP_NONE && kp_read_fields(in, item, in->table, row) &&
         (in->table != KP_TABLE_ALLOCS || read_site(in, item, KP_ALLOC_SITE, row));
}

bool kp_read_table(kp_reading *in, kp_table table, kp_span list) {
  in->table = table;
  return kp_span_each(list, read_item, in, in->error);
}

static bool read_peaks(kp_reading *in, const cJSON *item, uint32_t node) {
  const cJSON *peaks = kp_member(item, "peak_bytes");
  if (peaks && !cJSON_IsObject(peaks)) {
    return KP_FAIL(in->error, "a node's \"peak_bytes\" is not an object");
  }
  const cJSON *peak = NULL;
  cJSON_ArrayForEach(peak, peaks) {
    kp_key key = {node, 0, kp_intern_text(in->profile, peak->string)};
    uint32_t row = kp_read_row(in, KP_TABLE_NODE_SPACES, key);
    if (row == KP_NONE || !kp_read_stat(in, peak, 0, KP_NODE_SPACE_PEAK, row)) {
      return false;
    }
  }
  return true;
}

uint32_t kp_read_node(const cJSON *item, uint32_t parent, void *context) {
  kp_reading *in = context;
  const cJSON *path = kp_member(item, "path");
  const cJSON *label = cJSON_GetArrayItem(path, cJSON_GetArraySize(path) - 1);
  if (!cJSON_IsString(label)) {
    kp_error_set(in->error, "a node's \"path\" is not a list of labels");
    return KP_NONE;
  }
  kp_key key = {parent, kp_intern_text(in->profile, label->valuestring), 0};
  uint32_t node = read_kind(in, item, &key.tag) ? kp_read_row(in, KP_TABLE_NODES, key) : KP_NONE;
  bool ok = node != KP_NONE && kp_read_fields(in, item, KP_TABLE_NODES, node) &&
            kp_read_call_times(in, item, node) && read_peaks(in, item, node) &&
            read_site(in, item, KP_NODE_SITE, node);
  return ok ? node : KP_NONE;
}
