/* Caliper's split JSON, as Hatchet reads it: a row for each node on each rank, written a rank at a
 * time, and then the paths that the rows refer to. */
#include <stdlib.h>

#include "analysis/run_facts.h"
#include "formats/base/json_writer.h"
#include "kpreport/base/messages.h"
#include "kpreport/commands/cli/export.h"
#include "kpreport/commands/cli/output.h"
#include "kpreport/commands/cli/selection.h"
#include "kpreport/query/timeline/paths.h"
#include "kpreport/query/timeline/stacks.h"

/* Hatchet renames the two Caliper times to "time" and "time (inc)". */
static const struct column {
  const char *name;
  kp_metric metric;
  kp_metric outside; /* the root's metric for the row of its own time; KP_METRIC_COUNT for 0 */
  int scale;
  bool gpu;
} columns[] = {
    {"count", KP_NODE_CALLS, KP_METRIC_COUNT, 0, false},
    {"sum#time.duration", KP_NODE_SELF, KP_NODE_SELF, 9, false},
    {"inclusive#sum#time.duration", KP_NODE_TIME, KP_NODE_SELF, 9, false},
    {"bytes", KP_NODE_BYTES, KP_METRIC_COUNT, 0, false},
    {"allocs", KP_NODE_ALLOCS, KP_NODE_ALLOCS, 0, false},
    {"alloc_bytes", KP_NODE_ALLOC_BYTES, KP_NODE_ALLOC_BYTES, 0, false},
    {"gpu_time", KP_NODE_GPU_SELF, KP_NODE_GPU_SELF, 9, true},
    {"gpu_time (inc)", KP_NODE_GPU, KP_NODE_GPU_SELF, 9, true},
};
enum { COLUMN_COUNT = sizeof columns / sizeof *columns };

typedef struct {
  const kp_args *args;
  kp_json json;
  bool by_rank;
  bool shown[COLUMN_COUNT];
  kp_profile *paths; /* of all ranks so far */
  kp_buffer rows;
  uint32_t unfinished;
} table;

/* In "nodes" the kinds come first, and then the paths. */
static uint32_t index_of(uint32_t path) { return KP_KIND_COUNT + path - 1; }

static void open_table(table *all, const kp_profile *profile) {
  bool has_gpu = kp_run_has_flag(profile, KP_RUN_GPU_TIMED) || profile->columns[KP_NODE_GPU];
  for (size_t i = 0; i < COLUMN_COUNT; i++) {
    all->shown[i] = !profile->unknown[columns[i].metric] && (has_gpu || !columns[i].gpu);
  }
  char size[16];
  snprintf(size, sizeof size, "%u", profile->head.run_ranks);
  kp_json_object(&all->json, NULL);
  kp_json_string(&all->json, "run", profile->head.run_id);
  kp_json_string(&all->json, "program", kp_get_text(profile, KP_RUN_PROGRAM, 0));
  kp_json_string(&all->json, "mpi.world.size", profile->head.run_ranks ? size : NULL);
  kp_json_array(&all->json, "data");
}

static void put_row(table *all, const kp_profile *profile, uint32_t node, uint32_t path) {
  kp_json *json = &all->json;
  kp_json_array(json, NULL);
  for (size_t i = 0; i < COLUMN_COUNT; i++) {
    kp_metric metric = node == KP_ROOT ? columns[i].outside : columns[i].metric;
    kp_stat stat = metric == KP_METRIC_COUNT ? (kp_stat){0} : kp_get_stat(profile, metric, node);
    if (all->shown[i]) {
      kp_json_scaled(json, NULL, kp_stat_mean(&stat, profile->head.ranks), columns[i].scale);
    }
  }
  if (all->by_rank) {
    kp_json_integer(json, NULL, profile->head.first_rank);
  }
  kp_json_integer(json, NULL, path - 1);
  kp_json_integer(json, NULL, kp_node_kind(all->paths, path));
  kp_json_integer(json, NULL, index_of(path));
  kp_json_end_array(json);
}

static bool put_rows(table *all, const kp_profile *profile) {
  if (all->json.depth == 0) {
    open_table(all, profile);
  }
  all->unfinished += kp_unfinished_ranks(profile);
  if (!kp_map_paths(&all->rows, profile, all->paths, true)) {
    return false;
  }
  for (uint32_t node = 1; node < kp_row_count(profile, KP_TABLE_NODES); node++) {
    put_row(all, profile, node, ((const uint32_t *)all->rows.data)[node]);
  }
  if (kp_outside_is_known(all->args, profile)) {
    kp_key outside = {KP_ROOT, kp_intern_text(all->paths, KP_OUTSIDE_LABEL), KP_KIND_ROOT};
    uint32_t path = kp_row_add(all->paths, KP_TABLE_NODES, outside);
    if (!all->paths->failed) {
      put_row(all, profile, KP_ROOT, path);
    }
  }
  return !all->paths->failed;
}

static bool put_rank(const kp_rank_visit *rank, void *context, kp_error *error) {
  return put_rows(context, rank->profile) || KP_FAIL(error, "out of memory");
}

static bool put_means(table *all, const kp_selection *selection, kp_error *error) {
  kp_profile *profile = kp_run_load(selection->run, &selection->options, error);
  bool ok = profile && (put_rows(all, profile) || KP_FAIL(error, "out of memory"));
  if (ok && profile->head.ranks > 1) {
    kp_note("%s is not read rank by rank, so the figures are means over its ranks",
            kp_run_name(selection->run));
  }
  kp_profile_free(profile);
  return ok;
}

static void put_columns(table *all) {
  kp_json *json = &all->json;
  size_t values = all->by_rank + 1U;
  kp_json_array(json, "columns");
  for (size_t i = 0; i < COLUMN_COUNT; i++) {
    if (all->shown[i]) {
      kp_json_string(json, NULL, columns[i].name);
      values++;
    }
  }
  if (all->by_rank) {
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

static void close_table(table *all) {
  kp_json *json = &all->json;
  kp_json_end_array(json);
  put_columns(all);
  kp_json_array(json, "nodes");
  for (uint32_t kind = 0; kind < KP_KIND_COUNT; kind++) {
    put_node(json, kp_kind_name(kind), "kind", KP_ROOT);
  }
  for (uint32_t path = 1; path < kp_row_count(all->paths, KP_TABLE_NODES); path++) {
    put_node(json, kp_node_label(all->paths, path), "path", kp_node_parent(all->paths, path));
  }
  kp_json_end_array(json);
  kp_json_end_object(json);
}

static int write_table(table *all, const kp_selection *selection) {
  kp_error error;
  all->by_rank = selection->options.ranks || kp_run_has_ranks(selection->run);
  if (!(all->by_rank ? kp_run_each_rank(selection->run, &selection->options, put_rank, all, &error)
                     : put_means(all, selection, &error))) {
    return kp_complain("%s", error.text);
  }
  close_table(all);
  kp_warn_if_unfinished(all->unfinished);
  return KP_EXIT_OK;
}

static int run(const kp_args *args) {
  kp_selection selection;
  kp_head no_ranks = {0};
  table all = {.args = args, .json.line_depth = 2, .paths = kp_profile_new(&no_ranks)};
  int status = KP_EXIT_ERROR;
  if (kp_selection_open(&selection, args) && (all.json.out = kp_output(args))) {
    status = all.paths ? write_table(&all, &selection) : kp_complain("out of memory");
  }
  kp_selection_close(&selection);
  kp_profile_free(all.paths);
  free(all.rows.data);
  return status;
}

const kp_export kp_export_hatchet = {
    "hatchet", "Caliper's split JSON for Hatchet, with each rank's figures.", run};
