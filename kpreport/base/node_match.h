/* Finds the nodes of one profile in another, by the labels and kinds along their paths. */
#ifndef KP_NODE_MATCH_H
#define KP_NODE_MATCH_H

#include "formats/model/profile.h"

/* The node of `in` that has the path of `node` in `from`, or KP_NONE. */
uint32_t kp_match_node(const kp_profile *from, uint32_t node, const kp_profile *in);

/* The same for every node of `from`, as a list that the caller frees. kp_add_nodes adds the paths
 * that `into` lacks. */
uint32_t *kp_match_nodes(const kp_profile *from, const kp_profile *in);
uint32_t *kp_add_nodes(const kp_profile *from, kp_profile *into);

/* The child of `parent` with that label and kind. KP_NONE if there is none, or no parent. */
uint32_t kp_match_child(const kp_profile *in, uint32_t parent, const char *label, kp_kind kind);

#endif
