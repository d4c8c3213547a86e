#include "kpreport/query/compare/indexed_run.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "analysis/coverage.h"
#include "analysis/run_facts.h"
#include "analysis/sorted_rows.h"
#include "analysis/status.h"
#include "formats/base/hash.h"
#include "formats/model/cell.h"
#include "formats/model/tree.h"
#include "kpreport/base/memory.h"

void kp_over_ranks_add(kp_over_ranks *into, const kp_over_ranks *from) {
  if (!(from->parts[KP_PART_MAX] <= into->parts[KP_PART_MAX])) {
    into->max_rank = from->max_rank;
    into->min_rank = from->min_rank;
  }
  for (kp_part part = 0; part < KP_PART_COUNT; part++) {
    into->parts[part] += from->parts[part];
  }
}

typedef struct {
  kp_indexed_run *run;
  kp_path_index *index;
  const kp_profile *profile;
  uint32_t *labels;                   /* the path index's string, plus one, by the profile's */
  uint32_t *nodes;                    /* the path index's node by the profile's */
  uint32_t *rows;                     /* the run's row, plus one, by the path index's node */
  kp_metric sources[KP_MAX_MEASURES]; /* in the table of nodes or of labels */
} indexer;

static uint32_t renamed_label(indexer *in, uint32_t label) {
  if (!in->labels[label]) {
    char *text = kp_rules_rename(in->index->rules, kp_text(in->profile, label), in->index->renamed);
    in->labels[label] = kp_intern_text(in->index->paths, text) + 1;
    kp_check_memory(!in->index->paths->failed);
    free(text);
  }
  return in->labels[label] - 1;
}

static void add_figures(indexer *in, kp_measure measure, uint32_t node, kp_metric source,
                        uint32_t source_row) {
  kp_indexed_run *run = in->run;
  uint32_t *slot = &in->rows[node];
  if (!*slot) {
    run->nodes[run->count] = node;
    *slot = ++run->count;
  }
  if (!run->figures[measure]) {
    return;
  }
  kp_stat stat = kp_get_stat(in->profile, source, source_row);
  if (stat.sum == 0 && stat.max == 0 && !(stat.unknown & KP_UNKNOWN_MEAN)) {
    return;
  }
  uint32_t ranks = in->profile->head.ranks;
  double scale = in->profile->schema.metrics[source].unit == KP_UNIT_PS ? 1e-3 : 1;
  kp_over_ranks figures = {{kp_stat_max(&stat) * scale, kp_stat_mean(&stat, ranks) * scale,
                            kp_stat_min(&stat) * scale, kp_stat_stddev(&stat, ranks) * scale},
                           stat.unknown & KP_UNKNOWN_MAX_RANK ? KP_NONE : stat.max_rank,
                           stat.unknown & KP_UNKNOWN_MIN_RANK ? KP_NONE : stat.min_rank};
  kp_over_ranks_add(&run->figures[measure][*slot - 1], &figures);
  /* Of the maximum, which a JSON report keeps exactly. */
  run->fingerprint +=
      kp_hash_mix((uint64_t)node << 8 | measure, stat.max ? stat.max : (uint64_t)stat.sum);
  run->known[measure] |= measure == KP_MEASURE_GPU;
}

static uint32_t add_path(indexer *in, kp_key key) {
  uint32_t node = kp_row_add(in->index->paths, KP_TABLE_NODES, key);
  kp_check_memory(node != KP_NONE);
  return node;
}

/* Returns the path index's node. */
static uint32_t take_row(indexer *in, kp_key key, uint32_t row) {
  /* The tool's own fences come at random. */
  bool calls_count = strcmp(kp_text(in->profile, key.label), KP_TOOL_FENCE_LABEL) != 0;
  key.label = renamed_label(in, key.label);
  uint32_t node = add_path(in, key);
  for (kp_measure measure = 0; measure < in->index->measure_count; measure++) {
    if (measure != KP_MEASURE_PEAK && (measure != KP_MEASURE_CALLS || calls_count)) {
      add_figures(in, measure, node, in->sources[measure], row);
    }
  }
  in->run->recorded_kinds |= 1U << key.tag;
  return node;
}

static void take_labels(indexer *in) {
  kp_sorted_rows labels = kp_labels_by_cost(in->profile);
  kp_check_memory(labels.rows);
  for (uint32_t i = 0; i < labels.count; i++) {
    take_row(in, kp_row_key(in->profile, KP_TABLE_LABELS, labels.rows[i]), labels.rows[i]);
  }
  free(labels.rows);
}

/* The metric that holds a measure, or KP_NO_METRIC. Of a described one that includes children, each
 * node's own part is taken, so that growth shows at the node that caused it. */
static kp_metric source_of(const indexer *in, kp_measure measure, kp_table table) {
  const char *name = in->index->measures[measure].name;
  char own_name[KP_MAX_METRIC_NAME + sizeof "_self"];
  snprintf(own_name, sizeof own_name, "%s_self", name);
  kp_metric own = kp_metric_find(&in->profile->schema, table, own_name);
  return own && measure >= KP_BUILT_IN_MEASURES ? own
                                                : kp_metric_find(&in->profile->schema, table, name);
}

static void take_root(indexer *in) {
  for (kp_measure measure = 0; measure < in->index->measure_count; measure++) {
    if (measure != KP_MEASURE_CALLS) {
      add_figures(in, measure, KP_ROOT, source_of(in, measure, KP_TABLE_NODES), KP_ROOT);
    }
  }
}

/* A run that is taken by label keeps only the spread of its calls as a whole. */
static void take_call_times(indexer *in, kp_measure measure) {
  kp_indexed_run *run = in->run;
  kp_call_source source = kp_call_source_of(in->profile, measure == KP_MEASURE_GPU);
  double weighted_spread = 0;
  double weight = 0;
  run->call_times[measure] = kp_xcalloc(run->count, sizeof(kp_call_times));
  for (uint32_t row = 0; row < kp_row_count(in->profile, KP_TABLE_NODES); row++) {
    kp_call_times times = kp_call_times_of(&source, row);
    if (!in->index->by_label) {
      kp_call_times_add(&run->call_times[measure][in->rows[in->nodes[row]] - 1], &times);
    }
    if (!isnan(times.spread)) {
      double time = (double)kp_get_stat(in->profile,
                                        measure == KP_MEASURE_GPU ? KP_NODE_GPU : KP_NODE_TIME, row)
                        .sum;
      weighted_spread += time * times.spread;
      weight += time;
    }
  }
  run->usual_spread[measure] = weight > 0 ? weighted_spread / weight : NAN;
}

/* In the order of reports, so that the result does not depend on the order of the input's rows. */
static void take_nodes(indexer *in) {
  kp_tree tree;
  kp_check_memory(kp_tree_build(&tree, in->profile));
  for (uint32_t at = 1; at < tree.count; at++) {
    uint32_t row = tree.order[at];
    kp_key key = kp_row_key(in->profile, KP_TABLE_NODES, row);
    key.node = in->nodes[key.node];
    in->nodes[row] = take_row(in, key, row);
  }
  kp_tree_free(&tree);
}

static void take_spaces(indexer *in) {
  for (uint32_t row = 0; row < kp_row_count(in->profile, KP_TABLE_SPACES); row++) {
    uint32_t name = kp_intern_text(in->index->paths, kp_space_name(in->profile, row));
    uint32_t node = add_path(in, (kp_key){KP_ROOT, name, KP_KIND_SPACE});
    add_figures(in, KP_MEASURE_PEAK, node, KP_SPACE_PEAK, row);
  }
}

/* Kernels are always recorded, and MPI calls only where they were timed. */
static unsigned kinds_recorded_by(const kp_profile *profile) {
  unsigned kinds = 0;
  for (kp_kind kind = 0; kind < KP_KIND_COUNT; kind++) {
    bool recorded = kind == KP_KIND_MPI ? kp_run_has_flag(profile, KP_RUN_MPI_TIMED)
                                        : kp_kind_is_kernel(kind) || kp_lists_every_node(profile);
    kinds |= (unsigned)recorded << kind;
  }
  return kinds;
}

static int by_key(const void *a, const void *b) {
  return strcmp(((const kp_meta *)a)->key, ((const kp_meta *)b)->key);
}

static const char *lowest_host(const kp_profile *profile) {
  uint32_t row = kp_rank_row(profile, profile->head.first_rank);
  return row == KP_NONE ? "" : kp_row_label(profile, KP_TABLE_RANKS, row);
}

static void take_identity(kp_indexed_run *run, kp_path_index *index, const kp_profile *profile) {
  const kp_head *head = &profile->head;
  run->id = kp_keep_text(index, head->run_id);
  run->program = kp_keep_text(index, kp_get_text(profile, KP_RUN_PROGRAM, 0));
  run->filter = kp_keep_text(index, kp_get_text(profile, KP_RUN_FILTER, 0));
  run->started = head->started;
  run->fingerprint = kp_hash_bytes(head->run_id, strlen(head->run_id), head->started / 1000000000);
  run->ranks = head->run_ranks;
  run->ranks_present = head->ranks;
  run->resident_bytes = (double)kp_rank_stat(profile, KP_RANK_RSS_PEAK).max;
  run->timing = (kp_timing)kp_get(profile, KP_RUN_TIMING, 0);
  run->efficiency = kp_efficiency_of(profile);
  run->other_bounds = kp_other_bounds_of(profile);
  run->complete = kp_run_is_complete(profile);
  run->recorded_kinds = kinds_recorded_by(profile);
  run->host = kp_keep_text(index, lowest_host(profile));

  run->meta_count = kp_row_count(profile, KP_TABLE_META);
  run->meta = kp_xcalloc(run->meta_count, sizeof *run->meta);
  for (uint32_t row = 0; row < run->meta_count; row++) {
    run->meta[row] = (kp_meta){kp_keep_text(index, kp_row_label(profile, KP_TABLE_META, row)),
                               kp_keep_text(index, kp_get_text(profile, KP_META_VALUE, row))};
  }
  qsort(run->meta, run->meta_count, sizeof *run->meta, by_key);
  for (uint32_t row = 0; row < run->meta_count; row++) {
    const char *value = run->meta[row].value;
    run->fingerprint = kp_hash_bytes(value, strlen(value), run->fingerprint);
  }
}

static void add_columns(indexer *in, uint32_t rows) {
  kp_indexed_run *run = in->run;
  run->nodes = kp_xcalloc(rows, sizeof *run->nodes);
  for (kp_measure measure = 0; measure < in->index->measure_count; measure++) {
    kp_table table = in->index->by_label ? KP_TABLE_LABELS : KP_TABLE_NODES;
    kp_metric source = measure == KP_MEASURE_PEAK ? KP_SPACE_PEAK : source_of(in, measure, table);
    in->sources[measure] = source;
    run->known[measure] = source != KP_NO_METRIC && !in->profile->unknown[source];
    if (run->known[measure] && in->profile->columns[source]) {
      run->figures[measure] = kp_xcalloc(rows, sizeof(kp_over_ranks));
    }
  }
  /* No GPU time is a zero only where the device was timed. */
  run->known[KP_MEASURE_GPU] &= run->timing == KP_TIMING_DEVICE || run->timing == KP_TIMING_SAMPLED;
  run->known[KP_MEASURE_CALLS] &= kp_counts_calls_on_all_ranks(in->profile);
}

kp_indexed_run kp_index_run(kp_path_index *index, const kp_profile *profile, const char *source) {
  uint32_t rows = 1 + kp_row_count(profile, index->by_label ? KP_TABLE_LABELS : KP_TABLE_NODES) +
                  kp_row_count(profile, KP_TABLE_SPACES);
  kp_indexed_run run = {.source = kp_keep_text(index, source)};
  indexer in = {&run,
                index,
                profile,
                .labels = kp_xcalloc(profile->strings.count, sizeof *in.labels),
                .nodes = kp_xcalloc(kp_row_count(profile, KP_TABLE_NODES), sizeof *in.nodes),
                .rows = kp_xcalloc(kp_path_count(index) + rows, sizeof *in.rows)};
  index->needs_labels |= !kp_has_call_paths(profile);
  take_identity(&run, index, profile);
  kp_add_described_measures(index, &profile->schema);
  add_columns(&in, rows);
  take_root(&in);
  if (index->by_label) {
    take_labels(&in);
  } else {
    take_nodes(&in);
  }
  take_spaces(&in);
  for (kp_measure measure = KP_MEASURE_TIME; measure <= KP_MEASURE_GPU; measure++) {
    if (run.figures[measure]) {
      take_call_times(&in, measure);
    }
  }
  run.conditions = kp_conditions_of(profile);
  free(in.labels);
  free(in.nodes);
  free(in.rows);
  return run;
}

void kp_indexed_run_drop_figures(kp_indexed_run *run) {
  for (kp_measure measure = 0; measure < KP_MAX_MEASURES; measure++) {
    free(run->figures[measure]);
    run->figures[measure] = NULL;
  }
  for (kp_measure measure = KP_MEASURE_TIME; measure <= KP_MEASURE_GPU; measure++) {
    free(run->call_times[measure]);
    run->call_times[measure] = NULL;
  }
  free(run->conditions);
  run->conditions = NULL;
  free(run->nodes);
  run->nodes = NULL;
  run->count = 0;
}

void kp_indexed_run_free(kp_indexed_run *run) {
  kp_indexed_run_drop_figures(run);
  free(run->meta);
  run->meta = NULL;
}

const char *kp_run_meta(const kp_indexed_run *run, const char *key) {
  const kp_meta *found =
      bsearch(&(kp_meta){key, NULL}, run->meta, run->meta_count, sizeof *found, by_key);
  return found ? found->value : NULL;
}
