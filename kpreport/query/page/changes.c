#include "kpreport/query/page/changes.h"

#include <stdlib.h>
#include <sys/param.h>

#include "analysis/figures.h"
#include "formats/model/cost.h"
#include "kpreport/base/memory.h"
#include "kpreport/base/node_match.h"

/* Differences below this percentage of wall time are not listed. */
static const double floor_pct = 0.1;

typedef struct {
  const kp_profile *profile;
  const kp_profile *base;
} sides;

static double slowest(const kp_profile *profile, kp_metric metric, uint32_t node) {
  return node == KP_NONE ? 0 : kp_get_max(profile, metric, node);
}

static double size_of(const kp_path_change *change) {
  return fabs(change->now_ns - change->base_ns);
}

static void consider(kp_path_changes *changes, const sides *runs, uint32_t node,
                     uint32_t base_node) {
  static const kp_metric metrics[] = {KP_NODE_SELF, KP_NODE_GPU_SELF};
  for (size_t i = 0; i < sizeof metrics / sizeof *metrics; i++) {
    kp_path_change change = {node, base_node, metrics[i],
                             slowest(runs->base, metrics[i], base_node),
                             slowest(runs->profile, metrics[i], node)};
    if (size_of(&change) > kp_floor_ns(runs->profile, floor_pct)) {
      changes->items = kp_xgrow(changes->items, changes->count, sizeof change);
      changes->items[changes->count++] = change;
    }
  }
}

static int largest_first(const void *left, const void *right, void *context) {
  const kp_path_change *a = left;
  const kp_path_change *b = right;
  const sides *runs = context;
  if (size_of(a) != size_of(b)) {
    return size_of(a) > size_of(b) ? -1 : 1;
  }
  if ((a->node == KP_NONE) != (b->node == KP_NONE)) {
    return a->node == KP_NONE ? 1 : -1;
  }
  int by_path = a->node == KP_NONE ? kp_compare_paths(runs->base, a->base_node, b->base_node)
                                   : kp_compare_paths(runs->profile, a->node, b->node);
  return by_path ? by_path : (int)a->metric - (int)b->metric;
}

kp_path_changes kp_find_path_changes(const kp_profile *profile, const kp_profile *base) {
  kp_path_changes changes = {.base_nodes = kp_match_nodes(profile, base)};
  sides runs = {profile, base};
  for (uint32_t node = 0; node < kp_row_count(profile, KP_TABLE_NODES); node++) {
    consider(&changes, &runs, node, changes.base_nodes[node]);
  }
  uint32_t *still_there = kp_match_nodes(base, profile);
  for (uint32_t node = 0; node < kp_row_count(base, KP_TABLE_NODES); node++) {
    if (still_there[node] == KP_NONE) {
      consider(&changes, &runs, KP_NONE, node);
    }
  }
  free(still_there);
  if (changes.items) {
    qsort_r(changes.items, changes.count, sizeof *changes.items, largest_first, &runs);
  }
  changes.count = MIN(changes.count, KP_MAX_PATH_CHANGES);
  return changes;
}
