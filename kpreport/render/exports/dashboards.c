/* One run for dashboards that keep the history themselves: the whole run, every node and every
 * memory space, under names that are unique and the same in every run. */
#include <math.h>

#include "analysis/status.h"
#include "kpreport/base/messages.h"
#include "kpreport/query/compare/indexed_run.h"
#include "kpreport/render/compare/figures.h"
#include "kpreport/render/compare/unique_names.h"
#include "kpreport/render/exports/exports.h"

/* The whole run, a node or a memory space. */
typedef struct {
  const kp_path_index *index;
  const char *name;
  const kp_over_ranks *figures[KP_MAX_MEASURES]; /* NULL where the highest rank's is 0 or unknown */
  bool has_ranks;                                /* more than one */
} entry;

static void put_entries(kp_json *json, const kp_profile *profile,
                        void (*put)(kp_json *, const entry *)) {
  const kp_rules no_rules = {0};
  kp_path_index index = kp_path_index_new(&no_rules, false);
  kp_indexed_run run = kp_index_run(&index, profile, "");
  kp_unique_names names = {0};
  if (!run.complete) {
    kp_warn("the run is incomplete, so its figures will look like an improvement");
  }
  for (uint32_t row = 0; row < run.count; row++) {
    uint32_t node = run.nodes[row];
    const char *suffix = kp_node_kind(index.paths, node) == KP_KIND_SPACE ? " [peak memory]" : "";
    entry found = {&index,
                   kp_name_node(&names, index.paths, node, node == KP_ROOT ? " [wall]" : suffix),
                   .has_ranks = run.ranks_present > 1};
    bool any = false;
    for (kp_measure measure = 0; measure < index.measure_count; measure++) {
      if (run.figures[measure] && run.figures[measure][row].parts[KP_PART_MAX] > 0) {
        found.figures[measure] = &run.figures[measure][row];
        any = true;
      }
    }
    if (any) {
      put(json, &found);
    }
  }
  kp_strings_free(&names.given);
  kp_indexed_run_free(&run);
  kp_path_index_free(&index);
}

static void put_benchmark(kp_json *json, const entry *found) {
  static const kp_measure measures[] = {KP_MEASURE_TIME, KP_MEASURE_GPU, KP_MEASURE_PEAK};
  for (size_t i = 0; i < sizeof measures / sizeof *measures; i++) {
    const kp_over_ranks *figures = found->figures[measures[i]];
    const kp_measure_info *info = &found->index->measures[measures[i]];
    if (!figures) {
      continue;
    }
    /* The name of a node ends in "]" or a number, so no other entry has this one. */
    char name[KP_MAX_NAME + 8];
    snprintf(name, sizeof name, "%s%s", found->name, measures[i] == KP_MEASURE_GPU ? " GPU" : "");
    kp_json_object(json, NULL);
    kp_json_string(json, "name", name);
    kp_json_string(json, "unit", info->unit == KP_UNIT_NS ? "s" : "bytes");
    kp_measure_json(json, "value", info, figures->parts[KP_PART_MAX]);
    if (found->has_ranks && figures->max_rank != KP_NONE) {
      kp_line extra = {""};
      kp_line_add(&extra, "highest on rank %u; mean over ranks %s", figures->max_rank,
                  kp_measure_figure(info, figures->parts[KP_PART_MEAN]).text);
      kp_json_string(json, "extra", extra.text);
    }
    kp_json_end_object(json);
  }
}

void kp_write_benchmark(FILE *out, const kp_profile *profile) {
  kp_json json = {.out = out, .line_depth = 1};
  kp_json_array(&json, NULL);
  put_entries(&json, profile, put_benchmark);
  kp_json_end_array(&json);
}

static void put_bencher_measures(kp_json *json, const char *key, const entry *found) {
  /* Bencher has "latency" built in, in nanoseconds, and makes the others on first sight. */
  static const char *const slugs[KP_BUILT_IN_MEASURES] = {"latency",     "gpu-time", "calls",
                                                          "allocations", "bytes",    "peak-memory"};
  kp_json_object(json, key);
  for (kp_measure measure = 0; measure < found->index->measure_count; measure++) {
    if (!found->figures[measure]) {
      continue;
    }
    const double *parts = found->figures[measure]->parts;
    kp_json_object(json, measure < KP_BUILT_IN_MEASURES ? slugs[measure]
                                                        : found->index->measures[measure].name);
    kp_json_number(json, "value", parts[KP_PART_MAX]);
    if (found->has_ranks && !isnan(parts[KP_PART_MIN])) {
      kp_json_number(json, "lower_value", parts[KP_PART_MIN]);
      kp_json_number(json, "upper_value", parts[KP_PART_MAX]);
    }
    kp_json_end_object(json);
  }
  kp_json_end_object(json);
}

static void put_bencher(kp_json *json, const entry *found) {
  put_bencher_measures(json, found->name, found);
}

void kp_write_bencher(FILE *out, const kp_profile *profile) {
  kp_json json = {.out = out, .line_depth = 1};
  kp_json_object(&json, NULL);
  put_entries(&json, profile, put_bencher);
  kp_json_end_object(&json);
}

/* In version 1 a name has a list of variants, of which a run is one. */
static void put_bencher_v1(kp_json *json, const entry *found) {
  kp_json_array(json, found->name);
  kp_json_object(json, NULL);
  put_bencher_measures(json, "measures", found);
  kp_json_end_object(json);
  kp_json_end_array(json);
}

void kp_write_bencher_v1(FILE *out, const kp_profile *profile) {
  kp_json json = {.out = out, .line_depth = 1};
  kp_json_object(&json, NULL);
  put_entries(&json, profile, put_bencher_v1);
  kp_json_end_object(&json);
}
