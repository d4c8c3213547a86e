#include "formats/model/derive.h"

#include <stdlib.h>

#include "formats/model/cell.h"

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

typedef struct {
  uint32_t label_row;
  uint32_t first_child;
  uint32_t next_sibling;
  uint16_t open; /* indexed by label row: how many enclosing nodes have that label */
  bool nested;   /* in a node of its own label */
} label_walk;

static void fold_labels(kp_profile *profile, const label_walk *walk, kp_metric metric,
                        kp_metric source, bool outermost_only) {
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
  fold_labels(profile, walk, KP_LABEL_CALLS, KP_NODE_CALLS, false);
  fold_labels(profile, walk, KP_LABEL_TIME, KP_NODE_TIME, true);
  fold_labels(profile, walk, KP_LABEL_SELF, KP_NODE_SELF, false);
  fold_labels(profile, walk, KP_LABEL_BYTES, KP_NODE_BYTES, false);
  fold_labels(profile, walk, KP_LABEL_GPU, KP_NODE_GPU, true);
  fold_labels(profile, walk, KP_LABEL_GPU_SELF, KP_NODE_GPU_SELF, false);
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

static void derive_nodes(kp_profile *profile) {
  uint32_t other_threads = kp_other_threads_node(profile);
  /* A node's cell first collects its children's time. */
  uint64_t *self = kp_column(profile, KP_NODE_SELF);
  uint64_t *ranks = kp_column(profile, KP_NODE_RANKS);
  for (uint32_t node = kp_row_count(profile, KP_TABLE_NODES); self && ranks && node-- > 0;) {
    if (node == other_threads && self[node] > kp_get(profile, KP_NODE_TIME, node)) {
      kp_set_stat(profile, KP_NODE_TIME, node, kp_stat_of(self[node], 0));
    }
    uint64_t time = kp_get(profile, KP_NODE_TIME, node);
    self[node] = time > self[node] ? time - self[node] : 0;
    ranks[node] = 1;
    fold(profile, KP_NODE_GPU, node, KP_NODE_GPU_SELF, node);
    if (node != KP_ROOT) {
      uint32_t parent = kp_node_parent(profile, node);
      self[parent] = kp_add_u64(self[parent], node == other_threads ? 0 : time);
      fold(profile, KP_NODE_GPU, parent, KP_NODE_GPU, node);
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

static void derive_memory(kp_profile *profile) {
  for (uint32_t row = 0; row < kp_row_count(profile, KP_TABLE_ALLOCS); row++) {
    kp_key key = kp_row_key(profile, KP_TABLE_ALLOCS, row);
    uint32_t space = kp_row_add(profile, KP_TABLE_SPACES, (kp_key){0, 0, key.tag});
    uint32_t label = kp_row_add(profile, KP_TABLE_ALLOC_LABELS, (kp_key){0, key.label, key.tag});
    fold(profile, KP_NODE_ALLOCS, key.node, KP_ALLOC_COUNT, row);
    fold(profile, KP_NODE_ALLOC_BYTES, key.node, KP_ALLOC_BYTES, row);
    fold(profile, KP_SPACE_PEAK, space, KP_ALLOC_AT_PEAK_BYTES, row);
    fold(profile, KP_SPACE_ALLOCS, space, KP_ALLOC_COUNT, row);
    fold(profile, KP_SPACE_ALLOC_BYTES, space, KP_ALLOC_BYTES, row);
    fold(profile, KP_SPACE_LIVE_BYTES, space, KP_ALLOC_LIVE_BYTES, row);
    fold(profile, KP_ALLOC_LABEL_COUNT, label, KP_ALLOC_COUNT, row);
    fold(profile, KP_ALLOC_LABEL_BYTES, label, KP_ALLOC_BYTES, row);
    fold(profile, KP_ALLOC_LABEL_LIVE_BYTES, label, KP_ALLOC_LIVE_BYTES, row);
    raise_peaks(profile, key.node, key.tag, kp_get(profile, KP_ALLOC_REACHED, row));
  }
}

static kp_metric share_of(kp_kind kind) {
  return kp_kind_is_kokkos(kind) ? KP_RANK_KERNEL
         : kind == KP_KIND_MPI   ? KP_RANK_MPI
         : kind == KP_KIND_FENCE ? KP_RANK_FENCE
                                 : KP_METRIC_COUNT;
}

/* Time goes to the outermost kernel, copy, MPI call or fence, so the shares never pass the wall. */
static void derive_shares(kp_profile *profile) {
  uint32_t count = kp_row_count(profile, KP_TABLE_NODES);
  uint32_t other_threads = kp_other_threads_node(profile);
  bool *counted = calloc(count, sizeof *counted);
  uint64_t shares[KP_METRIC_COUNT + 1] = {0};
  profile->failed |= !counted;
  for (uint32_t node = 1; counted && node < count; node++) {
    kp_metric share = share_of(kp_node_kind(profile, node));
    counted[node] = counted[kp_node_parent(profile, node)] || node == other_threads;
    if (!counted[node] && share != KP_METRIC_COUNT) {
      shares[share] = kp_add_u64(shares[share], kp_get(profile, KP_NODE_TIME, node));
      counted[node] = true;
    }
  }
  free(counted);
  kp_put(profile, KP_RANK_KERNEL, 0, shares[KP_RANK_KERNEL]);
  kp_put(profile, KP_RANK_MPI, 0, shares[KP_RANK_MPI]);
  kp_put(profile, KP_RANK_FENCE, 0, shares[KP_RANK_FENCE]);
}

static void derive_rank(kp_profile *profile) {
  derive_shares(profile);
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
  for (kp_metric metric = 0; metric < KP_METRIC_COUNT; metric++) {
    if (kp_metrics[metric].derived) {
      kp_column_clear(profile, metric);
    }
  }
  for (kp_table table = 0; table < KP_TABLE_COUNT; table++) {
    if (kp_tables[table].derived) {
      kp_table_clear(profile, table);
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
