#include "kpreport/base/node_match.h"

#include "kpreport/base/memory.h"

uint32_t kp_match_child(const kp_profile *in, uint32_t parent, const char *label, kp_kind kind) {
  return kp_row_find(in, KP_TABLE_NODES, (kp_key){parent, kp_text_find(in, label), kind});
}

uint32_t kp_match_node(const kp_profile *from, uint32_t node, const kp_profile *in) {
  if (node == KP_ROOT) {
    return KP_ROOT;
  }
  uint32_t parent = kp_match_node(from, kp_node_parent(from, node), in);
  return kp_match_child(in, parent, kp_node_label(from, node), kp_node_kind(from, node));
}

uint32_t *kp_match_nodes(const kp_profile *from, const kp_profile *in) {
  uint32_t *matches = kp_xcalloc(kp_row_count(from, KP_TABLE_NODES), sizeof *matches);
  for (uint32_t node = 1; node < kp_row_count(from, KP_TABLE_NODES); node++) {
    kp_key key = kp_row_key(from, KP_TABLE_NODES, node);
    matches[node] = kp_match_child(in, matches[key.node], kp_text(from, key.label), key.tag);
  }
  return matches;
}

uint32_t *kp_add_nodes(const kp_profile *from, kp_profile *into) {
  uint32_t *matches = kp_xcalloc(kp_row_count(from, KP_TABLE_NODES), sizeof *matches);
  for (uint32_t node = 1; node < kp_row_count(from, KP_TABLE_NODES); node++) {
    kp_key key = kp_row_key(from, KP_TABLE_NODES, node);
    key = (kp_key){matches[key.node], kp_intern_text(into, kp_text(from, key.label)), key.tag};
    matches[node] = kp_row_add(into, KP_TABLE_NODES, key);
    kp_check_memory(!into->failed);
  }
  return matches;
}
