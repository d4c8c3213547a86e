#include "kpreport/render/html/match.h"

#include <stdlib.h>

#include "formats/model/tree.h"

static uint32_t match_child(const kp_profile *from, uint32_t node, const kp_profile *in,
                            uint32_t parent) {
  uint32_t label = parent == KP_NONE ? KP_NONE : kp_text_find(in, kp_node_label(from, node));
  return label == KP_NONE
             ? KP_NONE
             : kp_row_find(in, KP_TABLE_NODES, (kp_key){parent, label, kp_node_kind(from, node)});
}

uint32_t kp_match_node(const kp_profile *from, uint32_t node, const kp_profile *in) {
  uint32_t path[KP_MAX_PATH];
  uint32_t depth = kp_node_path(from, node, path);
  uint32_t match = KP_ROOT;
  for (uint32_t i = 0; i < depth; i++) {
    match = match_child(from, path[i], in, match);
  }
  return match;
}

uint32_t *kp_match_nodes(const kp_profile *from, const kp_profile *in) {
  uint32_t count = kp_row_count(from, KP_TABLE_NODES);
  uint32_t *matches = calloc(count, sizeof *matches);
  for (uint32_t node = 1; matches && node < count; node++) {
    matches[node] = match_child(from, node, in, matches[kp_node_parent(from, node)]);
  }
  return matches;
}
