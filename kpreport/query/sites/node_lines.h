/* The source lines from which each node was called, from the table of call sites. */
#ifndef KP_NODE_LINES_H
#define KP_NODE_LINES_H

#include "kpreport/query/sites/sites.h"

typedef struct {
  uint32_t node;
  kp_site site; /* its function is NULL for the calls whose line is not known */
  kp_stat calls;
  kp_stat time;
  kp_stat wait;      /* of MPI calls */
  bool is_estimated; /* the node has several lines, and only some calls were looked at */
} kp_node_line;

/* By node, and for each node the costliest first. */
typedef struct {
  kp_node_line *items;
  uint32_t count;
} kp_node_lines;

/* The lines of all nodes. The caller frees `items`, and the resolver must outlive them. */
kp_node_lines kp_node_lines_of(const kp_profile *profile, kp_sites *sites);

/* The part of `all` that belongs to one node, which may be empty. It is not to be freed. */
kp_node_lines kp_lines_of_node(kp_node_lines all, uint32_t node);

#endif
