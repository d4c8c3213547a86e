#include "kpreport/query/views/flat.h"

#include <stdlib.h>

#include "analysis/figures.h"
#include "analysis/sorted_rows.h"
#include "formats/model/cost.h"
#include "formats/model/derive.h"
#include "formats/model/tree.h"
#include "kpreport/base/memory.h"

static kp_flat_row row_of_label(const kp_profile *profile, uint32_t label, double floor_ns) {
  kp_flat_row row = {.time = kp_get_stat(profile, KP_LABEL_TIME, label),
                     .gpu = kp_gpu_stat(profile, KP_LABEL_GPU, label),
                     .self_ns = kp_get_sum(profile, KP_LABEL_SELF, label),
                     .calls = kp_get_sum(profile, KP_LABEL_CALLS, label),
                     .label_row = label,
                     .kind = kp_row_key(profile, KP_TABLE_LABELS, label).tag,
                     .label = kp_row_label(profile, KP_TABLE_LABELS, label)};
  row.shown = kp_passes(&row.time, &row.gpu, profile->head.ranks, floor_ns);
  return row;
}

/* Gives each row its costliest node and the tool's time. `places` has each label's row. */
static void add_nodes(kp_flat_row *rows, const uint32_t *places, const kp_profile *profile) {
  kp_tree tree;
  kp_check_memory(kp_tree_build(&tree, profile));
  uint32_t *open_until = kp_xcalloc(kp_row_count(profile, KP_TABLE_LABELS), sizeof *open_until);
  for (uint32_t position = 1; position < tree.count; position++) {
    uint32_t node = tree.order[position];
    kp_key key = kp_row_key(profile, KP_TABLE_NODES, node);
    uint32_t label = kp_row_find(profile, KP_TABLE_LABELS, (kp_key){0, key.label, key.tag});
    /* A recursive call is already part of the call around it. */
    if (label == KP_NONE || position < open_until[label]) {
      continue;
    }
    open_until[label] = position + tree.nodes[node].size;
    kp_flat_row *row = &rows[places[label]];
    row->tool_ns += tree.nodes[node].tool_ns;
    if (row->node == KP_ROOT ||
        kp_get_sum(profile, KP_NODE_TIME, node) > kp_get_sum(profile, KP_NODE_TIME, row->node)) {
      row->node = node;
    }
  }
  free(open_until);
  kp_tree_free(&tree);
}

kp_flat_row *kp_flat_rows(const kp_profile *profile, kp_limits limits) {
  kp_sorted_rows labels = kp_labels_by_cost(profile);
  kp_check_memory(labels.rows);
  uint32_t *places = kp_xcalloc(labels.count, sizeof *places);
  kp_flat_row *rows = kp_xcalloc(labels.count + 1, sizeof *rows);
  for (uint32_t i = 0; i < labels.count; i++) {
    rows[i] = row_of_label(profile, labels.rows[i], kp_floor_ns(profile, limits.threshold_pct));
    places[labels.rows[i]] = i;
  }
  add_nodes(rows, places, profile);
  free(labels.rows);
  free(places);
  return rows;
}

void kp_limit_labels(kp_profile *profile, size_t depth) {
  uint32_t count = kp_row_count(profile, KP_TABLE_NODES);
  kp_key *keys = profile->tables[KP_TABLE_NODES].keys;
  kp_key *real_keys = memcpy(kp_xcalloc(count, sizeof *keys), keys, count * sizeof *keys);
  uint32_t *depths = kp_xcalloc(count, sizeof *depths);
  /* The table of labels leaves out marks, so deeper nodes pass as marks while it is made. */
  for (uint32_t node = 1; node < count; node++) {
    depths[node] = depths[keys[node].node] + 1;
    if (depths[node] > depth) {
      keys[node].tag = KP_KIND_MARK;
    }
  }
  kp_check_memory(kp_derive_labels(profile));
  memcpy(keys, real_keys, count * sizeof *keys);
  free(real_keys);
  free(depths);
}
