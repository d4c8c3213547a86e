/* The source lines from which each node was called, from the table of call sites. */
#ifndef KP_NODE_LINES_H
#define KP_NODE_LINES_H

#include "kpreport/query/sites/sites.h"

typedef struct {
  uint32_t node;
  kp_site site; /* its function is NULL for the calls whose line is not known */
  kp_stat calls;
  kp_stat time;
  kp_stat wait; /* of MPI calls */
  kp_stat wait_error;
  double open_ns;    /* how much more of `time` could be waiting, summed over the ranks */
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

/* Whether the line's waiting is only a lower bound. */
bool kp_line_wait_is_bound(const kp_node_line *line);

/* That bound, without the sample's error, as a sum over the ranks. */
double kp_least_wait_of_line(const kp_node_line *line);

#endif
