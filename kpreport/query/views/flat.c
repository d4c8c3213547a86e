#include "kpreport/query/views/flat.h"

#include <stdlib.h>

#include "analysis/figures.h"
#include "formats/model/tree.h"
#include "kpreport/base/memory.h"

kp_label_paths *kp_paths_of_labels(const kp_profile *profile) {
  kp_label_paths *paths = kp_xcalloc(kp_row_count(profile, KP_TABLE_LABELS), sizeof *paths);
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
    kp_label_paths *row = &paths[label];
    row->tool_ns += tree.nodes[node].tool_ns;
    if (row->node == KP_ROOT ||
        kp_get_sum(profile, KP_NODE_TIME, node) > kp_get_sum(profile, KP_NODE_TIME, row->node)) {
      row->node = node;
    }
  }
  free(open_until);
  kp_tree_free(&tree);
  return paths;
}
