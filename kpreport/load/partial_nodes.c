#include "kpreport/load/partial_nodes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/figures.h"
#include "formats/base/hash.h"
#include "formats/model/cost.h"
#include "kpreport/base/memory.h"

static const double nearly_all = 0.99;

/* By node. The caller frees them. */
static uint64_t *hash_paths(const kp_profile *profile) {
  uint32_t count = kp_row_count(profile, KP_TABLE_NODES);
  uint64_t *paths = kp_xcalloc(count, sizeof *paths);
  for (uint32_t node = 1; node < count; node++) {
    const char *label = kp_node_label(profile, node);
    uint64_t place = kp_hash_mix(paths[kp_node_parent(profile, node)], kp_node_kind(profile, node));
    paths[node] = kp_hash_bytes(label, strlen(label), place);
  }
  return paths;
}

static int by_path(const void *left, const void *right) {
  KP_ORDER_BY(((const kp_partial_node *)left)->path, ((const kp_partial_node *)right)->path)
  return 0;
}

/* A node's rows of the series. */
typedef struct {
  double calls;
  double time;
  bool is_blurred; /* a row also holds earlier calls, and an edge of the window lies among them */
} sums;

static sums *sum_rows(const kp_profile *whole, const kp_bins *bins, uint32_t first, uint32_t end) {
  kp_series_table series = kp_series_table_of(whole);
  sums *nodes = kp_xcalloc(kp_row_count(whole, KP_TABLE_NODES), sizeof *nodes);
  for (uint32_t row = 0; row < kp_row_count(whole, series.table); row++) {
    kp_key key = kp_row_key(whole, series.table, row);
    sums *node = &nodes[key.node];
    node->calls += kp_get_sum(whole, series.metrics[KP_SERIES_CALLS], row);
    node->time += kp_get_sum(whole, series.metrics[KP_SERIES_TIME], row) +
                  kp_get_sum(whole, series.metrics[KP_SERIES_GPU], row);
    if (kp_get(whole, series.metrics[KP_SERIES_HOLDS_EARLIER], row)) {
      uint32_t bin = kp_bin_of_row(bins, key);
      node->is_blurred |= bin >= first && (first > 0 || bin >= end);
    }
  }
  return nodes;
}

static kp_partiality partiality_of(const kp_profile *whole, uint32_t node, sums in_bins) {
  if (in_bins.is_blurred) {
    return KP_LACKS_TIME;
  }
  if (kp_get_sum(whole, KP_NODE_CALLS, node) - in_bins.calls <= fmax(0.5, 1e-9 * in_bins.calls)) {
    return KP_NOT_PARTIAL;
  }
  double time =
      kp_get_sum(whole, KP_NODE_TIME, node) + fmax(kp_get_sum(whole, KP_NODE_GPU_SELF, node), 0);
  return in_bins.time >= nearly_all * time ? KP_LACKS_CALLS : KP_LACKS_TIME;
}

kp_partial_nodes kp_find_partial_nodes(const kp_profile *whole, const kp_bins *bins, uint32_t first,
                                       uint32_t end) {
  sums *in_bins = sum_rows(whole, bins, first, end);
  uint64_t *paths = hash_paths(whole);
  kp_partial_nodes partial = {0};
  for (uint32_t node = 1; node < kp_row_count(whole, KP_TABLE_NODES); node++) {
    kp_partiality partiality = partiality_of(whole, node, in_bins[node]);
    if (partiality != KP_NOT_PARTIAL) {
      partial.items = kp_xgrow(partial.items, partial.count, sizeof *partial.items);
      partial.items[partial.count++] = (kp_partial_node){paths[node], partiality};
    }
  }
  if (partial.items) {
    qsort(partial.items, partial.count, sizeof *partial.items, by_path);
  }
  free(paths);
  free(in_bins);
  return partial;
}

kp_partiality *kp_partiality_of_nodes(const kp_partial_nodes *partial, const kp_profile *profile) {
  uint32_t count = kp_row_count(profile, KP_TABLE_NODES);
  kp_partiality *result = kp_xcalloc(count, sizeof *result);
  uint64_t *paths = hash_paths(profile);
  for (uint32_t node = 1; partial->items && node < count; node++) {
    const kp_partial_node *found = bsearch(&(kp_partial_node){.path = paths[node]}, partial->items,
                                           partial->count, sizeof *found, by_path);
    result[node] = found ? found->partiality : KP_NOT_PARTIAL;
  }
  free(paths);
  return result;
}
