#include "kpreport/load/window.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/figures.h"
#include "formats/model/derive.h"
#include "kpreport/base/memory.h"
#include "kpreport/load/filter.h"
#include "kpreport/load/window_errors.h"

/* Readings of a parent and its children are not taken at one instant, so less than this is noise.
 */
enum { LEAST_OTHER_NS = 10000 };

/* What the series cannot give. */
static const kp_metric unknown_metrics[] = {KP_NODE_BYTES,
                                            KP_NODE_ALLOCS,
                                            KP_NODE_ALLOC_BYTES,
                                            KP_NODE_GPU_LAUNCHES,
                                            KP_NODE_CALL_MIN,
                                            KP_NODE_CALL_SQUARES,
                                            KP_LABEL_BYTES,
                                            KP_RANK_RSS_PEAK,
                                            KP_RANK_RSS,
                                            KP_RANK_VIEWS_PEAK,
                                            KP_RANK_HOST_VIEWS_PEAK,
                                            KP_RANK_GPU_BUSY,
                                            KP_RANK_GPU_COPY_BYTES,
                                            KP_RANK_GPU_COPY_TIME,
                                            KP_RANK_GPU_MEMORY_PEAK,
                                            KP_RANK_GPU_MIGRATIONS,
                                            KP_RANK_GPU_MIGRATED_BYTES,
                                            KP_SPACE_PEAK,
                                            KP_SPACE_ALLOCS,
                                            KP_SPACE_ALLOC_BYTES,
                                            KP_SPACE_LIVE_BYTES,
                                            KP_NODE_SPACE_PEAK,
                                            KP_SECTION_CALLS,
                                            KP_SECTION_TIME};

/* A node's sums over the span. */
typedef struct {
  kp_stat calls;
  kp_stat time;
  kp_stat children;
  kp_stat gpu;
  uint64_t longest;
  bool has_rows; /* anywhere in the run */
  bool is_kept;
  uint32_t left_out_child; /* the costliest that has no exact series, or KP_ROOT */
  uint32_t row;            /* in the new profile; that of the nearest ancestor if it is not kept */
} node_sums;

typedef struct {
  const kp_profile *from;
  const kp_bin_span *span;
  kp_series_table series;
  kp_profile *into;
  node_sums *nodes;
  uint32_t count;
  kp_stat all_gpu;
} cutting;

static bool in_span(const cutting *cut, uint32_t bin) {
  return bin >= cut->span->first && bin < cut->span->end;
}

static void add_cell(const cutting *cut, kp_stat *sum, kp_series_column column, uint32_t row) {
  kp_stat cell = kp_get_stat(cut->from, cut->series.metrics[column], row);
  kp_stat before = *sum;
  *sum = kp_stat_add(before, cell, cut->from->head.ranks);
  if (before.sum == 0 || cell.sum == 0) {
    return;
  }
  /* A rank that is the slowest or the fastest in every bin is so in their sum. */
  const uint32_t highest = KP_UNKNOWN_MAX | KP_UNKNOWN_MAX_RANK;
  const uint32_t lowest = KP_UNKNOWN_MIN | KP_UNKNOWN_MIN_RANK;
  if (!((before.unknown | cell.unknown) & highest) && before.max_rank == cell.max_rank) {
    sum->max = kp_add_u64(before.max, cell.max);
    sum->max_rank = cell.max_rank;
    sum->unknown &= ~highest;
  }
  if (!((before.unknown | cell.unknown) & lowest) && before.min_rank == cell.min_rank) {
    sum->min = kp_add_u64(before.min, cell.min);
    sum->min_rank = cell.min_rank;
    sum->unknown &= ~lowest;
  }
}

static void sum_rows(cutting *cut) {
  const kp_stat zero = kp_stat_of(0, cut->from->head.first_rank);
  cut->all_gpu = zero;
  for (uint32_t node = 0; node < cut->count; node++) {
    cut->nodes[node] = (node_sums){.calls = zero, .time = zero, .children = zero, .gpu = zero};
  }
  for (uint32_t row = 0; row < kp_row_count(cut->from, cut->series.table); row++) {
    kp_key key = kp_row_key(cut->from, cut->series.table, row);
    uint32_t bin = kp_bin_of_row(&cut->span->bins, key);
    node_sums *sums = &cut->nodes[key.node];
    sums->has_rows = true;
    if (!in_span(cut, bin)) {
      continue;
    }
    add_cell(cut, &sums->calls, KP_SERIES_CALLS, row);
    add_cell(cut, &sums->time, KP_SERIES_TIME, row);
    add_cell(cut, &sums->children, KP_SERIES_CHILDREN, row);
    add_cell(cut, &sums->gpu, KP_SERIES_GPU, row);
    add_cell(cut, &cut->all_gpu, KP_SERIES_ALL_GPU, row);
    sums->longest = kp_combine(KP_RULE_MAX, sums->longest,
                               kp_get(cut->from, cut->series.metrics[KP_SERIES_LONGEST], row));
  }
  cut->nodes[KP_ROOT].calls = kp_get_stat(cut->from, KP_NODE_CALLS, KP_ROOT);
}

static double cost_of(const kp_profile *profile, uint32_t node) {
  return kp_get_sum(profile, KP_NODE_TIME, node) + fmax(kp_get_sum(profile, KP_NODE_GPU, node), 0);
}

static void choose_nodes(cutting *cut) {
  node_sums *nodes = cut->nodes;
  bool *is_exact = kp_xcalloc(cut->count, sizeof *is_exact);
  kp_partiality *partiality = kp_partiality_of_nodes(&cut->span->partial, cut->from);
  is_exact[KP_ROOT] = nodes[KP_ROOT].is_kept = true;
  for (uint32_t node = 1; node < cut->count; node++) {
    uint32_t parent = kp_node_parent(cut->from, node);
    uint32_t *left_out = &nodes[parent].left_out_child;
    is_exact[node] = is_exact[parent] && nodes[node].has_rows && partiality[node] != KP_LACKS_TIME;
    if ((!is_exact[node] || partiality[node] != KP_NOT_PARTIAL) &&
        (*left_out == KP_ROOT || cost_of(cut->from, node) > cost_of(cut->from, *left_out))) {
      *left_out = node;
    }
  }
  for (uint32_t node = cut->count; node-- > 1;) {
    node_sums *sums = &nodes[node];
    sums->is_kept |= is_exact[node] && (sums->calls.sum || sums->time.sum || sums->gpu.sum);
    nodes[kp_node_parent(cut->from, node)].is_kept |= sums->is_kept;
  }
  free(partiality);
  free(is_exact);
}

/* Copies the built-in cells that say what a row is, rather than how much it did. */
static void copy_identity(cutting *cut, kp_table table, uint32_t row, uint32_t copy) {
  KP_EACH_METRIC (metric, cut->into, table) {
    const kp_metric_info *info = kp_metric_of(cut->into, metric);
    bool is_amount = table == KP_TABLE_RANKS && info->derived;
    if (table == KP_TABLE_NODES) {
      is_amount = metric != KP_NODE_RANKS && metric != KP_NODE_FLAGS && metric != KP_NODE_SITE;
    }
    if (!is_amount && !cut->into->unknown[metric]) {
      kp_put_cell(cut->into, metric, copy, cut->from, row);
    }
  }
}

static uint32_t copy_row(cutting *cut, kp_table table, uint32_t row) {
  uint32_t node = cut->nodes[kp_row_key(cut->from, table, row).node].row;
  uint32_t copy = kp_copy_key(cut->into, cut->from, table, row, node);
  copy_identity(cut, table, row, copy);
  return copy;
}

static void copy_nodes(cutting *cut) {
  for (uint32_t node = 0; node < cut->count; node++) {
    node_sums *sums = &cut->nodes[node];
    if (!sums->is_kept) {
      sums->row = cut->nodes[kp_node_parent(cut->from, node)].row;
      continue;
    }
    sums->row = copy_row(cut, KP_TABLE_NODES, node);
    kp_set_stat(cut->into, KP_NODE_CALLS, sums->row, sums->calls);
    kp_set_stat(cut->into, KP_NODE_TIME, sums->row, sums->time);
    kp_set_stat(cut->into, KP_NODE_GPU_SELF, sums->row, sums->gpu);
    kp_window_take_error(cut->into, sums->row, cut->from, node);
    kp_put(cut->into, KP_NODE_CALL_MAX, sums->row, sums->longest);
  }
}

static void add_other(cutting *cut, uint32_t parent, kp_kind kind, kp_metric metric, kp_stat rest) {
  kp_profile *into = cut->into;
  if (rest.sum <= (kp_u128)LEAST_OTHER_NS * into->head.ranks) {
    return;
  }
  kp_key key = {parent, kp_intern_text(into, KP_OTHER_LABEL), kind};
  uint32_t known = kp_row_count(into, KP_TABLE_NODES);
  uint32_t row = kp_row_add(into, KP_TABLE_NODES, key);
  kp_check_memory(!into->failed);
  if (row >= known) {
    kp_put(into, KP_NODE_RANKS, row, kp_get(into, KP_NODE_RANKS, parent));
    kp_set_stat(into, metric, row, rest);
  } else {
    kp_put_stat(into, metric, row, rest);
  }
}

/* The series has the sum of each node's children, so it gives what those without one add up to. */
static void add_other_nodes(cutting *cut) {
  uint32_t ranks = cut->from->head.ranks;
  uint32_t other_threads = kp_other_threads_node(cut->from);
  bool some_are_left_out = false;
  for (uint32_t node = cut->count; node-- > 0;) {
    node_sums *sums = &cut->nodes[node];
    if (!sums->is_kept) {
      continue;
    }
    if (sums->left_out_child != KP_ROOT) {
      some_are_left_out = true;
      add_other(cut, sums->row, kp_node_kind(cut->from, sums->left_out_child), KP_NODE_TIME,
                sums->children);
    }
    cut->all_gpu = kp_stat_subtract(cut->all_gpu, sums->gpu, ranks);
    if (node != KP_ROOT && node != other_threads) {
      kp_stat *rest = &cut->nodes[kp_node_parent(cut->from, node)].children;
      *rest = kp_stat_subtract(*rest, sums->time, ranks);
    }
  }
  if (some_are_left_out) {
    add_other(cut, KP_ROOT, KP_KIND_DEVICE, KP_NODE_GPU_SELF, cut->all_gpu);
  }
}

/* Children come after their parents, so each node is complete by the time that it is reached. */
static void derive_nodes(kp_profile *into) {
  uint32_t ranks = into->head.ranks;
  uint32_t count = kp_row_count(into, KP_TABLE_NODES);
  uint32_t other_threads = kp_other_threads_node(into);
  kp_stat *children = kp_xcalloc(count, sizeof *children);
  for (uint32_t node = 0; node < count; node++) {
    children[node] = kp_stat_of(0, into->head.first_rank);
  }
  for (uint32_t node = count; node-- > 0;) {
    kp_stat time = kp_get_stat(into, KP_NODE_TIME, node);
    if (node == other_threads && children[node].sum > time.sum) {
      time = children[node];
      kp_set_stat(into, KP_NODE_TIME, node, time);
    }
    kp_set_stat(into, KP_NODE_SELF, node, kp_stat_subtract(time, children[node], ranks));
    kp_put_stat(into, KP_NODE_GPU, node, kp_get_stat(into, KP_NODE_GPU_SELF, node));
    uint32_t parent = kp_node_parent(into, node);
    if (node != KP_ROOT) {
      kp_put_stat(into, KP_NODE_GPU, parent, kp_get_stat(into, KP_NODE_GPU, node));
    }
    if (node != KP_ROOT && node != other_threads) {
      children[parent] = kp_stat_add(children[parent], time, ranks);
    }
  }
  free(children);
}

static void copy_series_cell(cutting *cut, kp_metric metric, uint32_t copy, kp_metric source,
                             uint32_t row) {
  if (kp_rule_has_stat(kp_metric_of(cut->into, metric)->rule)) {
    kp_set_stat(cut->into, metric, copy, kp_get_stat(cut->from, source, row));
  } else {
    kp_put(cut->into, metric, copy, kp_get(cut->from, source, row));
  }
}

/* The rank's start stays too, though it lies before the span: all times count from it. */
static void copy_series(cutting *cut) {
  kp_table table = kp_profile_add_table(cut->into, &(kp_table_info)KP_SERIES_TABLE);
  kp_metric metrics[KP_SERIES_COLUMNS];
  for (kp_series_column column = 0; column < KP_SERIES_COLUMNS; column++) {
    kp_metric_info info = kp_series_metric(table, column);
    metrics[column] = kp_profile_add_metric(cut->into, &info);
  }
  const kp_metric *sources = cut->series.metrics;
  for (uint32_t row = 0; row < kp_row_count(cut->from, cut->series.table); row++) {
    kp_key key = kp_row_key(cut->from, cut->series.table, row);
    uint32_t bin = kp_bin_of_row(&cut->span->bins, key);
    bool is_inside = in_span(cut, bin) && cut->nodes[key.node].is_kept;
    bool is_start = key.node == KP_ROOT && bin < cut->span->first &&
                    kp_get(cut->from, sources[KP_SERIES_FIRST_CALL], row) > 0;
    if (!is_inside && !is_start) {
      continue;
    }
    key.node = cut->nodes[key.node].row;
    uint32_t copy = kp_row_add(cut->into, table, key);
    for (kp_series_column column = 0; column < KP_SERIES_COLUMNS; column++) {
      if (is_inside || column == KP_SERIES_FIRST_CALL) {
        copy_series_cell(cut, metrics[column], copy, sources[column], row);
      }
    }
  }
}

/* A merged profile does not say which rank had which part of a bin. */
static void set_rank_times(kp_profile *into) {
  kp_set_rank_shares(into);
  if (into->head.ranks == 1 && kp_row_count(into, KP_TABLE_RANKS) == 1) {
    kp_put(into, KP_RANK_WALL, 0, kp_get_stat(into, KP_NODE_TIME, KP_ROOT).max);
    return;
  }
  static const kp_metric times[] = {KP_RANK_WALL, KP_RANK_KERNEL, KP_RANK_MPI, KP_RANK_FENCE,
                                    KP_RANK_GPU};
  for (size_t i = 0; i < sizeof times / sizeof *times; i++) {
    into->unknown[times[i]] = true;
  }
}

kp_profile *kp_profile_window(const kp_profile *profile, const kp_bin_span *span) {
  cutting cut = {profile, span, kp_series_table_of(profile),
                 kp_allocated(kp_profile_new(&profile->head)),
                 .count = kp_row_count(profile, KP_TABLE_NODES)};
  kp_profile *into = cut.into;
  cut.nodes = kp_xcalloc(cut.count, sizeof *cut.nodes);
  memcpy(into->unknown, profile->unknown, KP_METRIC_COUNT * sizeof *into->unknown);
  for (size_t i = 0; i < sizeof unknown_metrics / sizeof *unknown_metrics; i++) {
    into->unknown[unknown_metrics[i]] = true;
  }
  sum_rows(&cut);
  choose_nodes(&cut);
  copy_nodes(&cut);
  add_other_nodes(&cut);
  derive_nodes(into);
  kp_derive_labels(into);
  static const kp_table kept[] = {KP_TABLE_RUN, KP_TABLE_RANKS, KP_TABLE_WARNINGS, KP_TABLE_META,
                                  KP_TABLE_MODULES};
  for (size_t i = 0; i < sizeof kept / sizeof *kept; i++) {
    for (uint32_t row = 0; row < kp_row_count(profile, kept[i]); row++) {
      copy_row(&cut, kept[i], row);
    }
  }
  set_rank_times(into);
  copy_series(&cut);
  kp_put_window_facts(into, span->facts);
  free(cut.nodes);
  kp_check_memory(!into->failed);
  return into;
}

static void forget_calls(kp_profile *window, uint32_t node) {
  const kp_stat unknown = {.unknown = KP_UNKNOWN_ALL};
  kp_check_memory(kp_profile_promote(window));
  kp_set_stat(window, KP_NODE_CALLS, node, unknown);
  kp_key key = kp_row_key(window, KP_TABLE_NODES, node);
  uint32_t label = kp_row_find(window, KP_TABLE_LABELS, (kp_key){KP_ROOT, key.label, key.tag});
  if (label != KP_NONE) {
    kp_set_stat(window, KP_LABEL_CALLS, label, unknown);
  }
}

void kp_window_finish(kp_profile *window, const kp_bin_span *span) {
  uint32_t other = kp_text_find(window, KP_OTHER_LABEL);
  kp_partiality *partiality = kp_partiality_of_nodes(&span->partial, window);
  for (uint32_t node = 1; node < kp_row_count(window, KP_TABLE_NODES); node++) {
    if (kp_row_key(window, KP_TABLE_NODES, node).label == other ||
        partiality[node] != KP_NOT_PARTIAL) {
      forget_calls(window, node);
    }
  }
  free(partiality);
}
