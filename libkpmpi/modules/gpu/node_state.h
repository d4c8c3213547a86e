/* A structure that a part of the module keeps for some nodes, behind one word of each node. */
#ifndef KP_GPU_NODE_STATE_H
#define KP_GPU_NODE_STATE_H

#include "libkpmpi/record/node.h"

/* The node's structure, or NULL if it has none yet. Any thread may ask. */
static inline void *kp_node_state(const kp_node *node, kp_slot slot) {
  return (void *)(uintptr_t)atomic_load_explicit(&node->slots[slot], memory_order_acquire);
}

static inline void kp_node_set_state(kp_node *node, kp_slot slot, void *state) {
  atomic_store_explicit(&node->slots[slot], (uintptr_t)state, memory_order_release);
}

#endif
