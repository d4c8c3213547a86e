#include "kpreport/render/html/changes.h"

#include <math.h>
#include <stdlib.h>

#include "formats/model/cost.h"
#include "kpreport/render/html/match.h"

/* Differences below this percentage of wall time are not listed. */
static const double floor_pct = 0.1;

typedef struct {
  const kp_profile *profile;
  const kp_profile *base;
} sides;

static double slowest(const kp_profile *profile, kp_metric metric, uint32_t node) {
  if (node == KP_NONE) {
    return 0;
  }
  kp_stat stat = kp_get_stat(profile, metric, node);
  return kp_stat_max(&stat);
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

bool kp_path_changes_find(kp_path_changes *changes, const kp_profile *profile,
                          const kp_profile *base) {
  uint32_t count = kp_row_count(profile, KP_TABLE_NODES);
  uint32_t base_count = kp_row_count(base, KP_TABLE_NODES);
  *changes = (kp_path_changes){kp_match_nodes(profile, base),
                               calloc(2 * ((size_t)count + base_count), sizeof *changes->items), 0};
  uint32_t *still_there = kp_match_nodes(base, profile);
  bool ok = changes->base_nodes && changes->items && still_there;
  if (ok) {
    sides runs = {profile, base};
    for (uint32_t node = 0; node < count; node++) {
      consider(changes, &runs, node, changes->base_nodes[node]);
    }
    for (uint32_t node = 0; node < base_count; node++) {
      if (still_there[node] == KP_NONE) {
        consider(changes, &runs, KP_NONE, node);
      }
    }
    qsort_r(changes->items, changes->count, sizeof *changes->items, largest_first, &runs);
    changes->count = changes->count < KP_MAX_PATH_CHANGES ? changes->count : KP_MAX_PATH_CHANGES;
  }
  free(still_there);
  return ok;
}

void kp_path_changes_free(kp_path_changes *changes) {
  free(changes->base_nodes);
  free(changes->items);
  *changes = (kp_path_changes){0};
}
