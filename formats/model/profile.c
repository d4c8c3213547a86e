#include "formats/model/profile.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "formats/base/hash.h"
#include "formats/base/utf8.h"

/* Where each rank has labels of its own, unused strings would pile up. A profile's own are
 * fewer than two a row, also with mangled names and sites. */
static bool is_worth_keeping(const kp_profile *spare) {
  enum { FEW_STRINGS = 64, FEW_BYTES = 16 << 20 };
  uint64_t rows = 0;
  for (kp_table table = 0; table < spare->schema.table_count; table++) {
    rows += kp_row_count(spare, table);
  }
  return !spare->failed && spare->strings.count <= 2 * rows + FEW_STRINGS &&
         spare->strings.bytes <= FEW_BYTES;
}

kp_profile *kp_profile_new(const kp_head *head) { return kp_profile_renew(NULL, head); }

kp_profile *kp_profile_renew(kp_profile *spare, const kp_head *head) {
  if (spare && !is_worth_keeping(spare)) {
    kp_profile_free(spare);
    spare = NULL;
  }
  kp_profile *profile = spare ? spare : calloc(1, sizeof *profile);
  if (!profile) {
    return NULL;
  }
  for (kp_table table = 0; table < profile->schema.table_count; table++) {
    kp_table_clear(profile, table);
  }
  memset(profile->unknown, 0, sizeof profile->unknown);
  kp_schema_reset(&profile->schema);
  profile->head = *head;
  kp_intern(profile, "", 0);
  kp_row_add(profile, KP_TABLE_RUN, (kp_key){0});
  kp_row_add(profile, KP_TABLE_NODES, (kp_key){KP_ROOT, 0, KP_KIND_ROOT});
  if (profile->failed) {
    kp_profile_free(profile);
    return NULL;
  }
  return profile;
}

void kp_column_clear(kp_profile *profile, kp_metric metric) {
  free(profile->columns[metric]);
  profile->columns[metric] = NULL;
}

void kp_table_clear(kp_profile *profile, kp_table table) {
  KP_EACH_METRIC (metric, profile, table) {
    kp_column_clear(profile, metric);
  }
  kp_rows *rows = &profile->tables[table];
  free(rows->absent);
  rows->absent = NULL;
  rows->expected = rows->index.count;
  rows->count = 0;
}

void kp_profile_free(kp_profile *profile) {
  if (!profile) {
    return;
  }
  for (kp_metric metric = 0; metric < profile->schema.metric_count; metric++) {
    free(profile->columns[metric]);
  }
  /* A renewed profile may still have the room of tables that it no longer describes. */
  for (kp_table table = 0; table < KP_NO_TABLE; table++) {
    free(profile->tables[table].absent);
    free(profile->tables[table].keys);
    kp_index_free(&profile->tables[table].index);
  }
  kp_strings_free(&profile->strings);
  free(profile);
}

uint32_t kp_intern(kp_profile *profile, const char *text, size_t length) {
  uint32_t id = KP_NONE;
  length = kp_utf8_cut(text, length, KP_MAX_STRING);
  if (kp_utf8_valid(text, length)) {
    id = kp_strings_intern(&profile->strings, kp_string_key(text, length));
  } else {
    size_t size = (length < KP_MAX_LABEL ? 4 * length : KP_MAX_STRING) + 1;
    char *clean = malloc(size);
    if (clean) {
      length = kp_utf8_escape(clean, size, text, length, false);
      id = kp_strings_intern(&profile->strings, kp_string_key(clean, length));
      free(clean);
    }
  }
  profile->failed |= id == KP_NONE;
  return id;
}

uint32_t kp_intern_text(kp_profile *profile, const char *text) {
  return kp_intern(profile, text, strlen(text));
}

uint32_t kp_text_find(const kp_profile *profile, const char *text) {
  return kp_strings_find(&profile->strings, kp_string_key(text, strlen(text)));
}

void kp_profile_warn(kp_profile *profile, const char *code, const char *message) {
  kp_key key = {KP_ROOT, kp_intern_text(profile, message), kp_intern_text(profile, code)};
  kp_row_add(profile, KP_TABLE_WARNINGS, key);
}

static const char *keep_name(kp_profile *profile, const char *name) {
  if (!name) {
    return NULL;
  }
  uint32_t id = kp_intern_text(profile, name);
  return id == KP_NONE ? "" : kp_text(profile, id);
}

static void warn_left_out(kp_profile *profile, const char *what, const char *name) {
  char message[256];
  snprintf(message, sizeof message,
           "the %s \"%.*s\" is left out: this kpmpi does not understand its description, it is "
           "described in two ways, or there are too many",
           what, KP_MAX_METRIC_NAME, name);
  kp_profile_warn(profile, "description-refused", message);
}

kp_table kp_profile_add_table(kp_profile *profile, const kp_table_info *info) {
  uint32_t known = profile->schema.table_count;
  kp_table table = kp_schema_add_table(&profile->schema, info);
  if (table == KP_NO_TABLE) {
    warn_left_out(profile, "table", info->name);
  } else if (table == known) {
    kp_table_info *added = &profile->schema.tables[table];
    added->name = keep_name(profile, info->name);
    added->label = keep_name(profile, info->label);
    added->tag = keep_name(profile, info->tag);
  }
  return table;
}

kp_metric kp_profile_add_metric(kp_profile *profile, const kp_metric_info *info) {
  uint32_t known = profile->schema.metric_count;
  kp_metric metric = kp_schema_add_metric(&profile->schema, info);
  if (metric == KP_NO_METRIC) {
    warn_left_out(profile, "metric", info->name);
  } else if (metric == known) {
    profile->schema.metrics[metric].name = keep_name(profile, info->name);
    profile->schema.metrics[metric].source = keep_name(profile, info->source);
  }
  return metric;
}

void kp_profile_add_schema(kp_profile *profile, const kp_schema *from, kp_schema_map *map) {
  kp_table own_tables[KP_MAX_TABLES] = {[KP_NO_TABLE] = KP_NO_TABLE};
  for (kp_table table = 0; table <= KP_NO_TABLE; table++) {
    map->tables[table] = KP_NO_TABLE;
  }
  memset(map->metrics, 0, sizeof map->metrics);
  for (kp_table table = 0; table < from->table_count; table++) {
    own_tables[table] =
        table < KP_TABLE_COUNT ? table : kp_profile_add_table(profile, &from->tables[table]);
    map->tables[own_tables[table]] = table;
  }
  for (kp_metric metric = 0; metric < from->metric_count; metric++) {
    kp_metric own = metric;
    if (!kp_metric_is_built_in(metric)) {
      kp_metric_info info = from->metrics[metric];
      info.table = own_tables[info.table];
      info.source_table = own_tables[info.source_table];
      own = kp_profile_add_metric(profile, &info);
    }
    map->metrics[own] = metric;
  }
}

static uint32_t hash_key(kp_key key) {
  return (uint32_t)kp_hash_mix((uint64_t)key.node << 32 | key.label, key.tag);
}

static uint32_t find_row(const kp_rows *rows, kp_key key, uint32_t hash) {
  uint32_t probe = hash;
  uint32_t row = KP_NONE;
  do {
    row = kp_index_next(&rows->index, hash, &probe);
  } while (row != KP_NONE && !kp_same_key(rows->keys[row], key));
  return row < rows->count ? row : KP_NONE;
}

uint32_t kp_row_find(const kp_profile *profile, kp_table table, kp_key key) {
  return find_row(&profile->tables[table], key, hash_key(key));
}

uint32_t kp_child_find(const kp_profile *profile, uint32_t parent, const char *label) {
  kp_key key = {parent, kp_text_find(profile, label), KP_KIND_REGION};
  uint32_t child = KP_NONE;
  for (; child == KP_NONE && key.tag < KP_KIND_COUNT; key.tag++) {
    child = kp_row_find(profile, KP_TABLE_NODES, key);
  }
  return child;
}

uint32_t kp_kind_find(const char *name, size_t length) {
  for (uint32_t kind = KP_KIND_REGION; kind < KP_KIND_COUNT; kind++) {
    if (strlen(kp_kind_name(kind)) == length && memcmp(kp_kind_name(kind), name, length) == 0) {
      return kind;
    }
  }
  return KP_NONE;
}

uint32_t kp_other_threads_node(const kp_profile *profile) {
  kp_key key = {KP_ROOT, kp_text_find(profile, KP_OTHER_THREADS_LABEL), KP_KIND_REGION};
  return kp_row_find(profile, KP_TABLE_NODES, key);
}

size_t kp_cell_size(const kp_profile *profile, kp_metric metric) {
  if (kp_cells_are_stats(profile, metric)) {
    return sizeof(kp_stat);
  }
  return kp_metric_of(profile, metric)->rule == KP_RULE_SQUARES ? sizeof(kp_u128)
                                                                : sizeof(uint64_t);
}

/* Cells past the last row are kept zero, so that appending a row touches no column. */
static bool grow_column(kp_profile *profile, kp_metric metric, uint32_t from, uint32_t to) {
  size_t size = kp_cell_size(profile, metric);
  char *cells = realloc(profile->columns[metric], (to ? to : 1) * size);
  if (!cells) {
    return false;
  }
  profile->columns[metric] = cells;
  if (kp_cells_are_stats(profile, metric)) {
    kp_stat *stats = profile->columns[metric];
    for (uint32_t row = from; row < to; row++) {
      stats[row] = kp_stat_of(0, profile->head.first_rank);
    }
  } else {
    memset(cells + from * size, 0, (to - from) * size);
  }
  return true;
}

static bool grow_rows(kp_profile *profile, kp_table table, uint32_t capacity) {
  kp_rows *rows = &profile->tables[table];
  kp_key *keys = realloc(rows->keys, capacity * sizeof *keys);
  if (!keys) {
    return false;
  }
  rows->keys = keys;
  free(rows->absent);
  rows->absent = NULL;
  KP_EACH_METRIC (metric, profile, table) {
    if (profile->columns[metric] && !grow_column(profile, metric, rows->capacity, capacity)) {
      return false;
    }
  }
  rows->capacity = capacity;
  return true;
}

bool kp_rows_reserve(kp_profile *profile, kp_table table, uint32_t count) {
  kp_rows *rows = &profile->tables[table];
  uint32_t step = rows->capacity + rows->capacity / 4 + 8;
  if ((count > rows->capacity && !grow_rows(profile, table, count > step ? count : step)) ||
      !kp_index_reserve(&rows->index, count)) {
    profile->failed = true;
  }
  return !profile->failed;
}

static void drop_expected(kp_rows *rows) {
  kp_index_empty(&rows->index);
  for (uint32_t row = 0; row < rows->count; row++) {
    kp_index_insert(&rows->index, hash_key(rows->keys[row]), row);
  }
  rows->expected = 0;
}

uint32_t kp_row_add_unexpected(kp_profile *profile, kp_table table, kp_key key) {
  kp_rows *rows = &profile->tables[table];
  uint32_t hash = hash_key(key);
  uint32_t row = find_row(rows, key, hash);
  if (row != KP_NONE) {
    return row;
  }
  if (rows->count < rows->expected) {
    drop_expected(rows);
  }
  if (profile->failed ||
      (rows->count == rows->capacity && !kp_rows_reserve(profile, table, rows->count + 1)) ||
      !kp_index_insert(&rows->index, hash, rows->count)) {
    profile->failed = true;
    return KP_NONE;
  }
  rows->keys[rows->count] = key;
  return rows->count++;
}

void *kp_column(kp_profile *profile, kp_metric metric) {
  uint32_t capacity = profile->tables[kp_metric_of(profile, metric)->table].capacity;
  if (!profile->columns[metric] && !grow_column(profile, metric, 0, capacity)) {
    profile->failed = true;
  }
  return profile->columns[metric];
}

bool kp_profile_promote(kp_profile *profile) {
  if (profile->head.merged) {
    return true;
  }
  profile->head.merged = true;
  for (kp_metric metric = 0; metric < profile->schema.metric_count; metric++) {
    uint64_t *values = profile->columns[metric];
    if (!values || !kp_cells_are_stats(profile, metric)) {
      continue;
    }
    profile->columns[metric] = NULL;
    kp_stat *stats = kp_column(profile, metric);
    for (uint32_t row = 0;
         stats && row < kp_row_count(profile, kp_metric_of(profile, metric)->table); row++) {
      stats[row] = kp_stat_of(values[row], profile->head.first_rank);
    }
    free(values);
  }
  return !profile->failed;
}
