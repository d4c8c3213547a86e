#include "libkpmpi/record/facts.h"

#include "formats/base/hash.h"
#include "libkpmpi/base/map.h"
#include "libkpmpi/base/pool.h"
#include "libkpmpi/base/say.h"

/* Past this many rows of a table, warnings lose their path. */
enum { MAX_ROWS = 2000 };

/* A row of the warnings or the binaries, each of which has one metric. */
typedef struct {
  kp_metric metric;
  kp_key key;
  _Atomic uint64_t value;
} fact_row;

static _Atomic uint64_t values[KP_MAX_METRICS];
static kp_lock lock;
static kp_pool rows;
static kp_map rows_by_key;
static uint32_t row_counts[KP_TABLE_COUNT];

void kp_fact_set(kp_metric metric, uint64_t value) { atomic_store(&values[metric], value); }

void kp_fact_flag(uint64_t run_flags) { atomic_fetch_or(&values[KP_RUN_FLAGS], run_flags); }

void kp_fact_switch(uint64_t run_flags, bool on) {
  if (on) {
    kp_fact_flag(run_flags);
  } else {
    atomic_fetch_and(&values[KP_RUN_FLAGS], ~run_flags);
  }
}

uint64_t kp_fact(kp_metric metric) { return atomic_load(&values[metric]); }

static uint32_t text_id(const char *text) {
  const kp_label *label = kp_label_own(text ? text : "");
  return label ? label->id : 0;
}

void kp_fact_set_text(kp_metric metric, const char *text) { kp_fact_set(metric, text_id(text)); }

static fact_row *find_or_add(kp_metric metric, kp_key key, uint32_t max_rows) {
  uint64_t hash =
      kp_hash_mix((uint64_t)key.node << 32 | key.label, (uint64_t)metric << 32 | key.tag);
  uint64_t probe = hash;
  fact_row *row = NULL;
  kp_lock_take(&lock);
  do {
    row = kp_map_next(&rows_by_key, hash, &probe);
  } while (row && (row->metric != metric || memcmp(&row->key, &key, sizeof key) != 0));
  uint32_t *count = &row_counts[kp_metrics[metric].table];
  if (!row && *count < max_rows && kp_map_reserve(&rows_by_key)) {
    row = kp_pool_next(&rows, sizeof *row);
    if (row) {
      row->metric = metric;
      row->key = key;
      kp_map_insert(&rows_by_key, hash, row);
      kp_pool_publish(&rows);
      ++*count;
    }
  }
  kp_lock_drop(&lock);
  return row;
}

void kp_fact_module(const char *name, const char *path, const char *build_id) {
  kp_key key = {KP_ROOT, text_id(path), text_id(name)};
  fact_row *row = find_or_add(KP_MODULE_BUILD_ID, key, MAX_ROWS);
  if (row) {
    atomic_store(&row->value, text_id(build_id));
  }
}

void kp_fact_warning(const kp_node *node, const char *code, const char *message) {
  kp_key key = {node ? node->id : KP_ROOT, text_id(message), text_id(code)};
  fact_row *row = find_or_add(KP_WARNING_COUNT, key, MAX_ROWS);
  if (!row) {
    key.node = KP_ROOT;
    row = find_or_add(KP_WARNING_COUNT, key, 2 * MAX_ROWS);
  }
  if (row) {
    atomic_fetch_add(&row->value, 1);
  }
}

void kp_fact_limit(atomic_bool *warned, const kp_node *node, const char *code,
                   const char *message) {
  if (!KP_LOAD(*warned) && !atomic_exchange(warned, true)) {
    kp_fact_warning(node, code, message);
    kp_say_once("%s", message);
  }
}

void kp_facts_write_row(const kp_snapshot *snapshot, kp_table table, kp_key key) {
  const kp_table_info *info = &kp_declared_schema()->tables[table];
  kp_write_table(snapshot->writer, table);
  kp_write_row(snapshot->writer, key);
  for (uint32_t i = 0; i < info->metric_count; i++) {
    kp_snapshot_cell(snapshot, info->metrics[i], kp_fact(info->metrics[i]));
  }
}

static void write_rows(const kp_snapshot *snapshot) {
  for (uint32_t id = 0, count = kp_pool_count(&rows); id < count; id++) {
    fact_row *row = kp_pool_at(&rows, id, sizeof *row);
    if (kp_metrics[row->metric].table == snapshot->table &&
        kp_snapshot_row(snapshot, kp_node_at(row->key.node), row->key.label, row->key.tag)) {
      kp_snapshot_cell(snapshot, row->metric, atomic_load(&row->value));
    }
  }
}

void kp_facts_declare(void) {
  kp_declare_table(&kp_tables[KP_TABLE_WARNINGS], write_rows);
  kp_declare_table(&kp_tables[KP_TABLE_MODULES], write_rows);
}
