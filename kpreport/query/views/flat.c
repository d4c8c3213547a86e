#include "kpreport/query/views/flat.h"

#include <stdlib.h>

#include "analysis/ranking.h"
#include "formats/model/cost.h"
#include "formats/model/derive.h"
#include "formats/model/tree.h"

static double summed(const kp_profile *profile, kp_metric metric, uint32_t row) {
  kp_stat stat = kp_get_stat(profile, metric, row);
  return kp_stat_mean(&stat, 1);
}

static kp_flat_row row_of_label(const kp_profile *profile, uint32_t label, double floor_ns) {
  kp_flat_row row = {.time = kp_get_stat(profile, KP_LABEL_TIME, label),
                     .gpu = kp_gpu_stat(profile, KP_LABEL_GPU, label),
                     .self_ns = summed(profile, KP_LABEL_SELF, label),
                     .calls = summed(profile, KP_LABEL_CALLS, label),
                     .bytes = summed(profile, KP_LABEL_BYTES, label),
                     .kind = kp_row_key(profile, KP_TABLE_LABELS, label).tag,
                     .label = kp_row_label(profile, KP_TABLE_LABELS, label)};
  row.shown = kp_passes(&row.time, &row.gpu, profile->head.ranks, floor_ns);
  return row;
}

/* `places` gives each label's place among the rows. */
static void add_nodes(kp_flat_row *rows, const uint32_t *places, const kp_profile *profile,
                      const kp_tree *tree, uint32_t *open_until) {
  for (uint32_t position = 1; position < tree->count; position++) {
    uint32_t node = tree->order[position];
    kp_key key = kp_row_key(profile, KP_TABLE_NODES, node);
    uint32_t label = kp_row_find(profile, KP_TABLE_LABELS, (kp_key){0, key.label, key.tag});
    /* A recursive call is already part of the call around it. */
    if (label == KP_NONE || position < open_until[label]) {
      continue;
    }
    open_until[label] = position + tree->nodes[node].size;
    kp_flat_row *row = &rows[places[label]];
    row->tool_ns += tree->nodes[node].tool_ns;
    if (row->node == KP_ROOT ||
        summed(profile, KP_NODE_TIME, node) > summed(profile, KP_NODE_TIME, row->node)) {
      row->node = node;
    }
  }
}

kp_flat_row *kp_flat_rows(const kp_profile *profile, kp_limits limits) {
  kp_ranking labels = kp_rank_labels(profile);
  size_t count = (size_t)kp_row_count(profile, KP_TABLE_LABELS) + 1;
  uint32_t *places = calloc(count, sizeof *places);
  uint32_t *open_until = calloc(count, sizeof *open_until);
  kp_tree tree = {0};
  kp_flat_row *rows = labels.rows && places && open_until && kp_tree_build(&tree, profile)
                          ? calloc(count, sizeof *rows)
                          : NULL;
  if (rows) {
    double floor_ns = kp_floor_ns(profile, limits.threshold_pct);
    for (uint32_t i = 0; i < labels.count; i++) {
      rows[i] = row_of_label(profile, labels.rows[i], floor_ns);
      places[labels.rows[i]] = i;
    }
    add_nodes(rows, places, profile, &tree, open_until);
  }
  kp_tree_free(&tree);
  free(labels.rows);
  free(places);
  free(open_until);
  return rows;
}

kp_profile *kp_limit_labels(kp_profile *profile, void *limits) {
  size_t limit = ((const kp_limits *)limits)->depth;
  if (limit == 0) {
    return profile;
  }
  uint32_t count = kp_row_count(profile, KP_TABLE_NODES);
  kp_key *keys = profile->tables[KP_TABLE_NODES].keys;
  struct {
    uint32_t depth;
    uint32_t kind;
  } *nodes = calloc(count, sizeof *nodes);
  /* The table of labels leaves out marks, so deeper nodes pass as marks while it is made. */
  for (uint32_t node = 1; nodes && node < count; node++) {
    nodes[node].depth = nodes[keys[node].node].depth + 1;
    nodes[node].kind = keys[node].tag;
    keys[node].tag = nodes[node].depth > limit ? KP_KIND_MARK : keys[node].tag;
  }
  bool ok = nodes && kp_derive_labels(profile);
  for (uint32_t node = 1; nodes && node < count; node++) {
    keys[node].tag = nodes[node].kind;
  }
  free(nodes);
  if (!ok) {
    kp_profile_free(profile);
    return NULL;
  }
  return profile;
}
