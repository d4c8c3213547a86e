/* The lines that call each label, over all of its paths. */
#ifndef KP_CALLING_LINES_H
#define KP_CALLING_LINES_H

#include "kpreport/query/sites/node_lines.h"

/* One item for each label, kind and line, the costliest first. Its node is one of those with that
 * label and kind. The caller frees `items`, and the resolver must outlive them. */
kp_node_lines kp_label_lines_of(const kp_profile *profile, kp_sites *sites);

/* Whether two nodes have the same label and kind. */
static inline bool kp_same_label(const kp_profile *profile, uint32_t a, uint32_t b) {
  kp_key one = kp_row_key(profile, KP_TABLE_NODES, a);
  kp_key other = kp_row_key(profile, KP_TABLE_NODES, b);
  return one.label == other.label && one.tag == other.tag;
}

#endif
