#include "formats/model/derive.h"

#include <stdlib.h>
#include <sys/param.h>

#include "formats/model/cell.h"
#include "formats/model/tree.h"

static inline void fold(kp_profile *profile, kp_metric metric, uint32_t row, kp_metric source,
                        uint32_t source_row) {
  if (!profile->columns[source]) {
    return;
  }
  if (profile->head.merged) {
    kp_put_stat(profile, metric, row, kp_get_stat(profile, source, source_row));
  } else {
    kp_put(profile, metric, row, kp_get(profile, source, source_row));
  }
}

/* What the metric is derived from, if that is a sum in that table; else KP_NO_METRIC. */
static kp_metric source_in(const kp_profile *profile, kp_metric metric, kp_table table) {
  const kp_metric_info *info = kp_metric_of(profile, metric);
  if (!info->source || info->source_table != table) {
    return KP_NO_METRIC;
  }
  kp_metric source = kp_metric_find(&profile->schema, table, info->source);
  kp_rule rule = kp_metric_of(profile, source)->rule;
  return rule == KP_RULE_TOTAL || rule == KP_RULE_AT_PEAK ? source : KP_NO_METRIC;
}

typedef struct {
  uint32_t label_row;
  uint32_t first_child;
  uint32_t next_sibling;
  uint16_t open; /* indexed by label row: how many enclosing nodes have that label */
  bool nested;   /* in a node of its own label */
} label_walk;

static void fold_labels(kp_profile *profile, const label_walk *walk, kp_metric metric) {
  kp_metric source = source_in(profile, metric, KP_TABLE_NODES);
  bool outermost_only = kp_metric_of(profile, metric)->scope == KP_SCOPE_SUBTREE;
  const uint64_t *values = profile->columns[source];
  uint64_t *sums = values && !profile->head.merged ? kp_column(profile, metric) : NULL;
  uint32_t count = values ? kp_row_count(profile, KP_TABLE_NODES) : 0;
  for (uint32_t node = 1; node < count; node++) {
    uint32_t row = walk[node].label_row;
    if (row == KP_NONE || (outermost_only && walk[node].nested)) {
      continue;
    }
    if (sums) {
      sums[row] = kp_add_u64(sums[row], values[node]);
    } else {
      fold(profile, metric, row, source, node);
    }
  }
}

/* Closes the node and each ancestor that it ends, and returns the next node, or the root. */
static uint32_t leave_label(const kp_profile *profile, label_walk *walk, uint32_t node) {
  for (; node != KP_ROOT; node = kp_node_parent(profile, node)) {
    if (walk[node].label_row != KP_NONE) {
      walk[walk[node].label_row].open--;
    }
    if (walk[node].next_sibling) {
      return walk[node].next_sibling;
    }
  }
  return KP_ROOT;
}

bool kp_derive_labels(kp_profile *profile) {
  uint32_t count = kp_row_count(profile, KP_TABLE_NODES);
  kp_table_clear(profile, KP_TABLE_LABELS);
  label_walk *walk = calloc(count, sizeof *walk);
  if (!walk || !kp_rows_reserve(profile, KP_TABLE_LABELS, count)) {
    free(walk);
    profile->failed = true;
    return false;
  }
  for (uint32_t node = 1; node < count; node++) {
    kp_key key = kp_row_key(profile, KP_TABLE_NODES, node);
    walk[node].label_row = key.tag == KP_KIND_MARK ? KP_NONE
                                                   : kp_row_add(profile, KP_TABLE_LABELS,
                                                                (kp_key){0, key.label, key.tag});
    walk[node].next_sibling = walk[key.node].first_child;
    walk[key.node].first_child = node;
  }
  for (uint32_t node = walk[KP_ROOT].first_child; node != KP_ROOT;) {
    uint32_t row = walk[node].label_row;
    walk[node].nested = row != KP_NONE && walk[row].open++ > 0;
    node = walk[node].first_child ? walk[node].first_child : leave_label(profile, walk, node);
  }
  KP_EACH_METRIC (metric, profile, KP_TABLE_LABELS) {
    fold_labels(profile, walk, metric);
  }
  free(walk);
  return !profile->failed;
}

void kp_derive_root_self(kp_profile *profile) {
  uint32_t other_threads = kp_other_threads_node(profile);
  kp_stat self = kp_get_stat(profile, KP_NODE_TIME, KP_ROOT);
  for (uint32_t node = 1; node < kp_row_count(profile, KP_TABLE_NODES); node++) {
    if (kp_node_parent(profile, node) == KP_ROOT && node != other_threads) {
      self = kp_stat_subtract(self, kp_get_stat(profile, KP_NODE_TIME, node), profile->head.ranks);
    }
  }
  kp_set_stat(profile, KP_NODE_SELF, KP_ROOT, self);
}

static void add_children(kp_profile *profile, kp_metric metric, kp_metric own) {
  for (uint32_t node = kp_row_count(profile, KP_TABLE_NODES); node-- > 0;) {
    fold(profile, metric, node, own, node);
    if (node != KP_ROOT) {
      fold(profile, metric, kp_node_parent(profile, node), metric, node);
    }
  }
}

/* [other threads] is no part of the root, and is at least as large as its children. */
static void subtract_children(kp_profile *profile, kp_metric metric, kp_metric whole) {
  uint32_t other_threads = kp_other_threads_node(profile);
  uint64_t *wholes = profile->columns[whole];
  /* A node's cell first collects its children's figures. */
  uint64_t *own = kp_column(profile, metric);
  for (uint32_t node = kp_row_count(profile, KP_TABLE_NODES); own && node-- > 0;) {
    if (node == other_threads && own[node] > wholes[node]) {
      wholes[node] = own[node];
    }
    own[node] = wholes[node] > own[node] ? wholes[node] - own[node] : 0;
    if (node != KP_ROOT && node != other_threads) {
      uint32_t parent = kp_node_parent(profile, node);
      own[parent] = kp_add_u64(own[parent], wholes[node]);
    }
  }
}

static void derive_nodes(kp_profile *profile) {
  uint64_t *ranks = kp_column(profile, KP_NODE_RANKS);
  for (uint32_t node = 0; ranks && node < kp_row_count(profile, KP_TABLE_NODES); node++) {
    ranks[node] = 1;
  }
  KP_EACH_METRIC (metric, profile, KP_TABLE_NODES) {
    kp_metric source = source_in(profile, metric, KP_TABLE_NODES);
    if (!profile->columns[source]) {
      continue;
    }
    if (kp_metric_of(profile, metric)->scope == KP_SCOPE_SUBTREE) {
      add_children(profile, metric, source);
    } else {
      subtract_children(profile, metric, source);
    }
  }
}

static void raise_peaks(kp_profile *profile, uint32_t node, uint32_t space, uint64_t reached) {
  for (;; node = kp_node_parent(profile, node)) {
    uint32_t known = kp_row_count(profile, KP_TABLE_NODE_SPACES);
    uint32_t row = kp_row_add(profile, KP_TABLE_NODE_SPACES, (kp_key){node, 0, space});
    if (row == KP_NONE || (row < known && kp_get(profile, KP_NODE_SPACE_PEAK, row) >= reached)) {
      return;
    }
    kp_put(profile, KP_NODE_SPACE_PEAK, row, reached);
    profile->failed |= known > KP_MAX_ROWS;
  }
}

/* Sums the rows of `from` into those rows of `table` that have the same parts of their key. */
static void group_rows(kp_profile *profile, kp_table table, kp_table from) {
  const kp_table_info *info = kp_table_of(profile, table);
  kp_metric metrics[KP_MAX_COLUMNS];
  kp_metric sources[KP_MAX_COLUMNS];
  uint32_t count = 0;
  KP_EACH_METRIC (metric, profile, table) {
    metrics[count] = metric;
    sources[count] = source_in(profile, metric, from);
    count += sources[count] != KP_NO_METRIC;
  }
  for (uint32_t row = 0; count > 0 && row < kp_row_count(profile, from); row++) {
    kp_key key = kp_row_key(profile, from, row);
    uint32_t group = key.node;
    if (table != KP_TABLE_NODES) {
      group = kp_row_add(profile, table, (kp_key){0, info->label ? key.label : 0, key.tag});
    }
    for (uint32_t i = 0; i < count; i++) {
      fold(profile, metrics[i], group, sources[i], row);
    }
  }
}

static void derive_memory(kp_profile *profile) {
  group_rows(profile, KP_TABLE_SPACES, KP_TABLE_ALLOCS);
  group_rows(profile, KP_TABLE_ALLOC_LABELS, KP_TABLE_ALLOCS);
  for (uint32_t row = 0; row < kp_row_count(profile, KP_TABLE_ALLOCS); row++) {
    kp_key key = kp_row_key(profile, KP_TABLE_ALLOCS, row);
    raise_peaks(profile, key.node, key.tag, kp_get(profile, KP_ALLOC_REACHED, row));
  }
}

/* The part of the split that the time of such a node belongs to, or NULL. */
static kp_stat *part_of(kp_time_split *split, kp_kind kind, bool regions_state_it) {
  if (kp_kind_is_kokkos(kind) || (kind == KP_KIND_REGION && regions_state_it)) {
    return &split->kernels;
  }
  if (kind == KP_KIND_MPI) {
    return &split->mpi;
  }
  return kind == KP_KIND_FENCE ? &split->fences : NULL;
}

/* Time goes to the outermost kernel, copy, MPI call or fence, so the parts never pass the wall. */
bool kp_split_time(const kp_profile *profile, kp_time_split *split) {
  uint32_t count = kp_row_count(profile, KP_TABLE_NODES);
  uint32_t other_threads = kp_other_threads_node(profile);
  kp_metric stated = kp_metric_find(&profile->schema, KP_TABLE_NODES, KP_STATED_KOKKOS_TIME);
  *split = (kp_time_split){0};
  bool *counted = calloc(count, sizeof *counted);
  if (!counted) {
    return false;
  }
  for (uint32_t node = 1; node < count; node++) {
    kp_kind kind = kp_node_kind(profile, node);
    kp_stat *part = part_of(split, kind, stated != KP_NO_METRIC);
    counted[node] = counted[kp_node_parent(profile, node)] || node == other_threads;
    if (!counted[node] && part) {
      kp_stat time = kp_get_stat(profile, kind == KP_KIND_REGION ? stated : KP_NODE_TIME, node);
      part->sum = kp_add_u128(part->sum, time.sum);
      part->unknown |= time.unknown;
      counted[node] = true;
    }
  }
  free(counted);
  return true;
}

static void derive_rank(kp_profile *profile) {
  kp_time_split split;
  profile->failed |= !kp_split_time(profile, &split);
  kp_put(profile, KP_RANK_KERNEL, 0, (uint64_t)MIN(split.kernels.sum, UINT64_MAX));
  kp_put(profile, KP_RANK_MPI, 0, (uint64_t)MIN(split.mpi.sum, UINT64_MAX));
  kp_put(profile, KP_RANK_FENCE, 0, (uint64_t)MIN(split.fences.sum, UINT64_MAX));
  kp_put(profile, KP_RANK_WALL, 0, kp_get(profile, KP_NODE_TIME, KP_ROOT));
  kp_put(profile, KP_RANK_GPU, 0, kp_get(profile, KP_NODE_GPU, KP_ROOT));
  uint64_t host = 0;
  for (uint32_t row = 0; row < kp_row_count(profile, KP_TABLE_SPACES); row++) {
    uint64_t peak = kp_get(profile, KP_SPACE_PEAK, row);
    kp_put(profile, KP_RANK_VIEWS_PEAK, 0, peak);
    if (kp_space_is_host(kp_text(profile, kp_row_key(profile, KP_TABLE_SPACES, row).tag))) {
      host = kp_add_u64(host, peak);
    }
  }
  kp_put(profile, KP_RANK_HOST_VIEWS_PEAK, 0, host);
}

bool kp_profile_derive(kp_profile *profile) {
  for (kp_metric metric = 0; metric < profile->schema.metric_count; metric++) {
    if (kp_metric_of(profile, metric)->derived) {
      kp_column_clear(profile, metric);
    }
  }
  for (kp_table table = 0; table < profile->schema.table_count; table++) {
    if (kp_table_of(profile, table)->derived) {
      kp_table_clear(profile, table);
    } else if (table != KP_TABLE_NODES && kp_table_of(profile, table)->has_node) {
      group_rows(profile, KP_TABLE_NODES, table);
    }
  }
  derive_nodes(profile);
  derive_memory(profile);
  if (kp_row_count(profile, KP_TABLE_RANKS) > 0) {
    derive_rank(profile);
  }
  for (uint32_t row = 0; row < kp_row_count(profile, KP_TABLE_WARNINGS); row++) {
    kp_put(profile, KP_WARNING_RANKS, row, kp_get(profile, KP_WARNING_COUNT, row) != 0);
  }
  return kp_derive_labels(profile);
}
