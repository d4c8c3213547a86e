/* Finds a node of one profile in another, by the labels and kinds along its path. */
#ifndef KP_HTML_MATCH_H
#define KP_HTML_MATCH_H

#include "formats/model/profile.h"

/* Each yields KP_NONE where `in` has no such path. */
uint32_t kp_match_node(const kp_profile *from, uint32_t node, const kp_profile *in);

/* All nodes, by their rows in `from`. The caller frees the list; NULL when out of memory. */
uint32_t *kp_match_nodes(const kp_profile *from, const kp_profile *in);

#endif
