#include "kpreport/query/timeline/paths.h"

#include "kpreport/read/timeline/array.h"

bool kp_map_paths(kp_buffer *rows, const kp_profile *from, kp_profile *into, bool add) {
  uint32_t count = kp_row_count(from, KP_TABLE_NODES);
  rows->size = 0;
  if (!kp_array_at(rows, count - 1, sizeof(uint32_t))) {
    return false;
  }
  uint32_t *mapped = (uint32_t *)rows->data;
  for (uint32_t node = 1; node < count && !into->failed; node++) {
    const char *label = kp_node_label(from, node);
    kp_key key = {mapped[kp_node_parent(from, node)],
                  add ? kp_intern_text(into, label) : kp_text_find(into, label),
                  kp_node_kind(from, node)};
    mapped[node] =
        add ? kp_row_add(into, KP_TABLE_NODES, key) : kp_row_find(into, KP_TABLE_NODES, key);
  }
  return !into->failed;
}
