/* The model: a profile of one or more ranks of a run, as the tables of formats/model/schema.h.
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
  /* After kp_table_clear, the keys from `count` up to here are still indexed, but are no rows.
   */
  uint32_t expected;
  kp_index index;
  /* For the merge: per row, a rank whose absence from the row its stats already show. */
  uint32_t *absent;
} kp_rows;

typedef struct {
  kp_head head;
  kp_string_table strings;
  kp_rows tables[KP_TABLE_COUNT];
  /* Cells are kp_stat, kp_u128 or uint64_t (see kp_cell_size). NULL is a column of zeros. */
  void *columns[KP_METRIC_COUNT];
  /* Metrics that the source, such as a JSON report, does not have. */
  bool unknown[KP_METRIC_COUNT];
  bool failed;
} kp_profile;

/* A profile with the empty string as id 0, the root node and the run's row. NULL if out of memory.
 * With head->ranks of 0 it is the neutral element of kp_profile_merge. */
kp_profile *kp_profile_new(const kp_head *head);
void kp_profile_free(kp_profile *profile);

/* As kp_profile_new, but takes `spare`, a profile that is no longer needed or NULL. Its strings may
 * stay, and rows that come again in its order are added without hashing. */
kp_profile *kp_profile_renew(kp_profile *spare, const kp_head *head);

/* The id of the text, with invalid bytes written as \xNN. */
uint32_t kp_intern(kp_profile *profile, const char *text, size_t length);
uint32_t kp_intern_text(kp_profile *profile, const char *text);

static inline const char *kp_text(const kp_profile *profile, uint32_t id) {
  return profile->strings.items[id].text;
}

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

/* Each yields KP_NONE if there is none. */
uint32_t kp_text_find(const kp_profile *profile, const char *text);
uint32_t kp_row_find(const kp_profile *profile, kp_table table, kp_key key);
uint32_t kp_child_find(const kp_profile *profile, uint32_t parent,
                       const char *label); /* any kind */
uint32_t kp_kind_find(const char *name, size_t length);
uint32_t kp_other_threads_node(const kp_profile *profile);

static inline bool kp_same_key(kp_key a, kp_key b) {
  return a.node == b.node && a.label == b.label && a.tag == b.tag;
}

uint32_t kp_row_add_unexpected(kp_profile *profile, kp_table table, kp_key key);

/* Finds the row, or appends it with zeros. */
static inline uint32_t kp_row_add(kp_profile *profile, kp_table table, kp_key key) {
  kp_rows *rows = &profile->tables[table];
  return rows->count < rows->expected && kp_same_key(rows->keys[rows->count], key)
             ? rows->count++
             : kp_row_add_unexpected(profile, table, key);
}

/* Makes room for `count` rows in all, to spare growing step by step. */
bool kp_rows_reserve(kp_profile *profile, kp_table table, uint32_t count);

/* Empties a table other than the nodes and the run, or makes a column zeros. The table keeps its
 * room, and expects the same rows again. */
void kp_table_clear(kp_profile *profile, kp_table table);
void kp_column_clear(kp_profile *profile, kp_metric metric);

/* Turns plain values into stats. */
bool kp_profile_promote(kp_profile *profile);

static inline bool kp_cells_are_stats(const kp_profile *profile, kp_metric metric) {
  return profile->head.merged && kp_metric_has_stat(metric);
}

size_t kp_cell_size(const kp_profile *profile, kp_metric metric);

/* The column's cells, made if need be; NULL if out of memory. Adding a row may move them. */
void *kp_column(kp_profile *profile, kp_metric metric);

#endif
