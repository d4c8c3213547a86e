/* Caliper's split JSON, as Hatchet reads it: a row for each node on each rank, written a rank at a
 * time, and then the paths that the rows refer to. */
#include <stdlib.h>

#include "analysis/figures.h"
#include "analysis/run_facts.h"
#include "formats/model/label.h"
#include "kpreport/base/memory.h"
#include "kpreport/base/node_match.h"
#include "kpreport/render/exports/exports.h"

/* Hatchet renames the two Caliper times to "time" and "time (inc)". */
static const struct column {
  const char *name;
  kp_metric metric;
  kp_metric outside; /* the root's metric for the row of its own time; KP_NO_METRIC for 0 */
  bool gpu;
} columns[] = {
    {"count", KP_NODE_CALLS, KP_NO_METRIC, false},
    {"sum#time.duration", KP_NODE_SELF, KP_NODE_SELF, false},
    {"inclusive#sum#time.duration", KP_NODE_TIME, KP_NODE_SELF, false},
    {"bytes", KP_NODE_BYTES, KP_NO_METRIC, false},
    {"allocs", KP_NODE_ALLOCS, KP_NODE_ALLOCS, false},
    {"alloc_bytes", KP_NODE_ALLOC_BYTES, KP_NODE_ALLOC_BYTES, false},
    {"gpu_time", KP_NODE_GPU_SELF, KP_NODE_GPU_SELF, true},
    {"gpu_time (inc)", KP_NODE_GPU, KP_NODE_GPU_SELF, true},
};
enum { COLUMN_COUNT = sizeof columns / sizeof *columns };

/* In "nodes" the kinds come first, and then the paths. */
static uint32_t index_of(uint32_t path) { return KP_KIND_COUNT + path - 1; }

static void open_table(kp_hatchet_table *table, const kp_profile *profile) {
  bool has_gpu = kp_run_has_flag(profile, KP_RUN_GPU_TIMED) || profile->columns[KP_NODE_GPU];
  for (size_t i = 0; i < COLUMN_COUNT; i++) {
    if (!profile->unknown[columns[i].metric] && (has_gpu || !columns[i].gpu)) {
      table->shown |= 1U << i;
    }
  }
  table->paths = kp_allocated(kp_profile_new(&(kp_head){0}));
  table->json.line_depth = 2;
  char size[16];
  snprintf(size, sizeof size, "%u", profile->head.run_ranks);
  kp_json_object(&table->json, NULL);
  kp_json_string(&table->json, "run", profile->head.run_id);
  kp_json_string(&table->json, "program", kp_get_text(profile, KP_RUN_PROGRAM, 0));
  kp_json_string(&table->json, "mpi.world.size", profile->head.run_ranks ? size : NULL);
  kp_json_array(&table->json, "data");
}

static void put_row(kp_hatchet_table *table, const kp_profile *profile, uint32_t node,
                    uint32_t path) {
  kp_json *json = &table->json;
  kp_json_array(json, NULL);
  for (size_t i = 0; i < COLUMN_COUNT; i++) {
    kp_metric metric = node == KP_ROOT ? columns[i].outside : columns[i].metric;
    if (table->shown >> i & 1) {
      double mean = metric == KP_NO_METRIC ? 0 : kp_get_mean(profile, metric, node);
      kp_json_scaled(json, NULL, mean, kp_unit_scale(kp_metric_of(profile, metric)->unit));
    }
  }
  if (table->by_rank) {
    /* Hatchet fills a gap in the ranks with zeros, which would spoil its means. */
    kp_json_integer(json, NULL, table->rank_count - 1);
  }
  kp_json_integer(json, NULL, path - 1);
  kp_json_integer(json, NULL, kp_node_kind(table->paths, path));
  kp_json_integer(json, NULL, index_of(path));
  kp_json_end_array(json);
}

void kp_hatchet_add(kp_hatchet_table *table, const kp_profile *profile) {
  if (!table->paths) {
    open_table(table, profile);
  }
  if (table->by_rank) {
    table->ranks = kp_xgrow(table->ranks, table->rank_count, sizeof *table->ranks);
    table->ranks[table->rank_count++] = profile->head.first_rank;
  }
  table->unfinished_ranks += kp_unfinished_ranks(profile);
  uint32_t *paths = kp_add_nodes(profile, table->paths);
  for (uint32_t node = 1; node < kp_row_count(profile, KP_TABLE_NODES); node++) {
    put_row(table, profile, node, paths[node]);
  }
  free(paths);
  if (!table->filtered && !kp_get_text(profile, KP_RUN_FILTER, 0)[0]) {
    kp_key outside = {KP_ROOT, kp_intern_text(table->paths, KP_OUTSIDE_LABEL), KP_KIND_ROOT};
    uint32_t path = kp_row_add(table->paths, KP_TABLE_NODES, outside);
    kp_check_memory(!table->paths->failed);
    put_row(table, profile, KP_ROOT, path);
  }
}

static void put_columns(kp_hatchet_table *table) {
  kp_json *json = &table->json;
  size_t values = table->by_rank + 1U;
  kp_json_array(json, "columns");
  for (size_t i = 0; i < COLUMN_COUNT; i++) {
    if (table->shown >> i & 1) {
      kp_json_string(json, NULL, columns[i].name);
      values++;
    }
  }
  if (table->by_rank) {
    kp_json_string(json, NULL, "mpi.rank");
  }
  kp_json_string(json, NULL, "Node order");
  kp_json_string(json, NULL, "kind");
  kp_json_string(json, NULL, "path");
  kp_json_end_array(json);
  kp_json_array(json, "column_metadata");
  for (size_t i = 0; i < values + 2; i++) {
    kp_json_object(json, NULL);
    kp_json_bool(json, "is_value", i < values);
    kp_json_end_object(json);
  }
  kp_json_end_array(json);
}

static void put_node(kp_json *json, const char *label, const char *column, uint32_t parent) {
  kp_json_object(json, NULL);
  kp_json_string(json, "label", label);
  kp_json_string(json, "column", column);
  if (parent != KP_ROOT) {
    kp_json_integer(json, "parent", index_of(parent));
  }
  kp_json_end_object(json);
}

void kp_hatchet_end(kp_hatchet_table *table) {
  kp_json *json = &table->json;
  kp_json_end_array(json);
  kp_json_array(json, "world_ranks");
  for (uint32_t i = 0; i < table->rank_count; i++) {
    kp_json_integer(json, NULL, table->ranks[i]);
  }
  kp_json_end_array(json);
  put_columns(table);
  kp_json_array(json, "nodes");
  for (uint32_t kind = 0; kind < KP_KIND_COUNT; kind++) {
    put_node(json, kp_kind_name(kind), "kind", KP_ROOT);
  }
  for (uint32_t path = 1; path < kp_row_count(table->paths, KP_TABLE_NODES); path++) {
    put_node(json, kp_node_label(table->paths, path), "path", kp_node_parent(table->paths, path));
  }
  kp_json_end_array(json);
  kp_json_end_object(json);
}
