/* The model: a profile of one or more ranks of a run, as the tables that its schema describes.
 *
 * A profile of one rank holds plain values; once merged it holds stats. kp_get_stat reads both, so
 * a view need not care which it has. Rows are only ever appended, a node comes after its parent,
 * and every string is valid UTF-8. Row order depends on the order of merging, so output is sorted
 * (see formats/model/tree.h). The profile owns all that it returns.
 *
 * When memory runs out, `failed` is set, adding yields KP_NONE and writing to KP_NONE does nothing,
 * so a builder checks once, at its end. */
#ifndef KP_PROFILE_H
#define KP_PROFILE_H

#include "formats/model/schema.h"
#include "formats/model/stat.h"
#include "formats/model/string_table.h"

enum { KP_RUN_ID_SIZE = 160 };

/* What says which run and ranks a profile holds. */
typedef struct {
  char run_id[KP_RUN_ID_SIZE];
  uint64_t started;    /* nanoseconds since 1970, of the earliest rank; 0 if unknown */
  uint32_t run_ranks;  /* the size of the job; 0 where another tool's output does not say */
  uint32_t ranks;      /* how many of them are present: the count behind every stat */
  uint32_t first_rank; /* the lowest present */
  bool merged;         /* cells hold stats, and derived metrics are stored */
} kp_head;

typedef struct {
  uint32_t node;
  uint32_t label;
  uint32_t tag;
} kp_key;

typedef struct {
  kp_key *keys;
  uint32_t count;
  uint32_t capacity;
  /* After kp_table_clear, the old keys from `count` up to here stay in the index, since the next
   * rank is likely to add them again. */
  uint32_t expected;
  kp_index index;
  /* For the merge: per row, a rank whose absence from the row its stats already show. */
  uint32_t *absent;
} kp_rows;

typedef struct {
  kp_head head;
  kp_string_table strings;
  kp_schema schema;
  kp_rows tables[KP_MAX_TABLES];
  /* Cells are kp_stat, kp_u128 or uint64_t (see kp_cell_size). NULL is a column of zeros. */
  void *columns[KP_MAX_METRICS];
  /* Metrics that the source, such as a JSON report, does not have. */
  bool unknown[KP_MAX_METRICS];
  bool failed;
} kp_profile;

/* A profile with the empty string as id 0, the root node and the run's row. NULL if out of memory.
 * With head->ranks of 0 it is the neutral element of kp_profile_merge. */
kp_profile *kp_profile_new(const kp_head *head);
void kp_profile_free(kp_profile *profile);

/* As kp_profile_new, but takes `spare`, a profile that is no longer needed or NULL. Its strings may
 * stay, and rows that come again in its order are added without hashing. */
kp_profile *kp_profile_renew(kp_profile *spare, const kp_head *head);

/* As kp_schema_add_table and kp_schema_add_metric, but the profile keeps copies of the names, and
 * gets a warning about what is refused. `source_table` is a table of this profile. */
kp_table kp_profile_add_table(kp_profile *profile, const kp_table_info *info);
kp_metric kp_profile_add_metric(kp_profile *profile, const kp_metric_info *info);

/* For each table and metric of one profile, the number of the same one in another profile;
 * KP_NO_TABLE or KP_NO_METRIC if that has none. */
typedef struct {
  kp_table tables[KP_MAX_TABLES];
  kp_metric metrics[KP_MAX_METRICS];
} kp_schema_map;

/* Adds what `from` describes to the profile, and maps the profile's numbers to those of `from`. */
void kp_profile_add_schema(kp_profile *profile, const kp_schema *from, kp_schema_map *map);

/* Adds a warning that belongs to the whole profile rather than to a rank or a path. */
void kp_profile_warn(kp_profile *profile, const char *code, const char *message);

/* The descriptions, which belong to the profile. */
static inline const kp_metric_info *kp_metric_of(const kp_profile *profile, kp_metric metric) {
  return &profile->schema.metrics[metric];
}

static inline const kp_table_info *kp_table_of(const kp_profile *profile, kp_table table) {
  return &profile->schema.tables[table];
}

/* Runs the statement that follows once for each metric of the table, as `metric`. */
// NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name that it declares
#define KP_EACH_METRIC(metric, profile, table)                                                     \
  for (kp_metric metric##_column = 0, metric;                                                      \
       metric##_column < kp_table_of(profile, table)->metric_count &&                              \
       (metric = kp_table_of(profile, table)->metrics[metric##_column]);                           \
       metric##_column++)
// NOLINTEND(bugprone-macro-parentheses)

/* Each copies the text into the profile, with invalid bytes written as \xNN, and returns its id. */
uint32_t kp_intern(kp_profile *profile, const char *text, size_t length);
uint32_t kp_intern_text(kp_profile *profile, const char *text);

/* The text of a string id. It stays valid as long as the profile. */
static inline const char *kp_text(const kp_profile *profile, uint32_t id) {
  return profile->strings.items[id].text;
}

/* A table's rows are numbered from 0 to below this count. A node is a row of KP_TABLE_NODES. */
static inline uint32_t kp_row_count(const kp_profile *profile, kp_table table) {
  return profile->tables[table].count;
}

static inline kp_key kp_row_key(const kp_profile *profile, kp_table table, uint32_t row) {
  return profile->tables[table].keys[row];
}

static inline const char *kp_row_label(const kp_profile *profile, kp_table table, uint32_t row) {
  return kp_text(profile, kp_row_key(profile, table, row).label);
}

/* The root is its own parent. */
static inline uint32_t kp_node_parent(const kp_profile *profile, uint32_t node) {
  return kp_row_key(profile, KP_TABLE_NODES, node).node;
}

static inline const char *kp_node_label(const kp_profile *profile, uint32_t node) {
  return kp_row_label(profile, KP_TABLE_NODES, node);
}

static inline kp_kind kp_node_kind(const kp_profile *profile, uint32_t node) {
  return (kp_kind)kp_row_key(profile, KP_TABLE_NODES, node).tag;
}

/* In turn: the id of a text, the row with a key, a parent's child with that label and any kind, the
 * kind with that name, and the node [other threads]. Each returns KP_NONE if there is none. */
uint32_t kp_text_find(const kp_profile *profile, const char *text);
uint32_t kp_row_find(const kp_profile *profile, kp_table table, kp_key key);
uint32_t kp_child_find(const kp_profile *profile, uint32_t parent, const char *label);
uint32_t kp_kind_find(const char *name, size_t length);
uint32_t kp_other_threads_node(const kp_profile *profile);

static inline bool kp_same_key(kp_key a, kp_key b) {
  return a.node == b.node && a.label == b.label && a.tag == b.tag;
}

/* The slow path of kp_row_add. */
uint32_t kp_row_add_unexpected(kp_profile *profile, kp_table table, kp_key key);

/* Returns the row with that key, which is appended with zeros if it is new. */
static inline uint32_t kp_row_add(kp_profile *profile, kp_table table, kp_key key) {
  kp_rows *rows = &profile->tables[table];
  return rows->count < rows->expected && kp_same_key(rows->keys[rows->count], key)
             ? rows->count++
             : kp_row_add_unexpected(profile, table, key);
}

/* Makes room for `count` rows in all, so that they need not grow step by step. False if memory
 * has run out. */
bool kp_rows_reserve(kp_profile *profile, kp_table table, uint32_t count);

/* Empties a table other than the nodes and the run, or makes a column zeros. The table keeps its
 * room, and expects the same rows again. */
void kp_table_clear(kp_profile *profile, kp_table table);
void kp_column_clear(kp_profile *profile, kp_metric metric);

/* Gives a profile of one rank the merged form, whose cells are stats. False if out of memory. */
bool kp_profile_promote(kp_profile *profile);

static inline bool kp_cells_are_stats(const kp_profile *profile, kp_metric metric) {
  return profile->head.merged && kp_rule_has_stat(kp_metric_of(profile, metric)->rule);
}

/* The bytes of one cell in `columns[metric]`. */
size_t kp_cell_size(const kp_profile *profile, kp_metric metric);

/* The column's cells, made if need be; NULL if out of memory. Adding a row may move them. */
void *kp_column(kp_profile *profile, kp_metric metric);

#endif
