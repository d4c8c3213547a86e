/* The nodes of a profile in the one order that reports use: depth first, siblings by falling time,
 * then by label and kind. It does not depend on how the profile was merged. The caller frees the
 * tree with kp_tree_free; it holds no pointer into the profile. */
#ifndef KP_TREE_H
#define KP_TREE_H

#include "formats/model/profile.h"

/* The names of two metrics of regions. A source that leaves small kernels out of the tree states in
 * them what the sums below cannot give. Where one is unknown, the sum is NAN. */
#define KP_STATED_KOKKOS_TIME "kokkos"
#define KP_STATED_KERNEL_CALLS "kernel_calls"

/* Sums are over all ranks; divide by the number of ranks for a mean. */
typedef struct {
  uint32_t first_child;  /* KP_NONE if it has none */
  uint32_t next_sibling; /* likewise */
  uint32_t position;     /* its place in `order` */
  uint32_t size;         /* nodes in its subtree, itself included */
  uint32_t depth;        /* 0 for the root */
  bool other_threads;    /* is, or is beneath, [other threads] */
  double kokkos_ns;      /* in kernels and copies at or beneath it, nested ones once */
  double mpi_ns;         /* in MPI calls at or beneath it, outside kernels */
  double kernel_calls;   /* kernels launched at or beneath it */
  double tool_ns;        /* the part of its time that is the tool's own */
} kp_tree_node;

typedef struct {
  kp_tree_node *nodes; /* by row of the profile's nodes */
  uint32_t *order;     /* rows; order[0] is the root */
  uint32_t count;
} kp_tree;

/* False when out of memory. The root's sums leave out [other threads]. */
bool kp_tree_build(kp_tree *tree, const kp_profile *profile);
void kp_tree_free(kp_tree *tree);

/* The part of a node's self time that is the tool's own. */
double kp_tree_tool_self_ns(const kp_tree *tree, uint32_t node);

/* No path in a profile is longer. */
enum { KP_MAX_PATH = 2 * KP_MAX_DEPTH };

/* Fills `path` with the nodes from the top down to `node`, without the root; returns how many. */
uint32_t kp_node_path(const kp_profile *profile, uint32_t node, uint32_t path[KP_MAX_PATH]);

/* The path's labels joined by "/". The caller frees it; NULL when out of memory. */
char *kp_node_path_text(const kp_profile *profile, uint32_t node);

#endif
