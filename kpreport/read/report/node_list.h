/* Builds a profile's tree from a JSON list of nodes that name their parents, in any order. */
#ifndef KP_NODE_LIST_H
#define KP_NODE_LIST_H

#include "formats/model/profile.h"
#include "kpreport/base/json_span.h"

/* Fill in the first five members, and free it with kp_node_list_free. */
typedef struct {
  const char *parent_key;
  bool orphans_are_top; /* rather than an error */
  /* Adds the node beneath the parent's row, and returns its own, or KP_NONE with an error. */
  uint32_t (*add)(const cJSON *item, uint32_t parent, void *context);
  void *context;
  kp_error *error;
  kp_string_table ids;
  struct kp_node_slot *slots; /* by place in `ids` */
} kp_node_list;

/* Calls `add` for each node of the array, parents first. False with an error. */
bool kp_node_list_read(kp_node_list *list, kp_span array);

/* The row of the node with that id, or KP_NONE. */
uint32_t kp_node_list_find(const kp_node_list *list, const cJSON *id);
void kp_node_list_free(kp_node_list *list);

#endif
