/* Nodes whose series lacks some calls, because some ranks had no room for it. Only the profile of
 * all ranks shows that, while a window is cut rank by rank, so they are known by their paths. */
#ifndef KP_PARTIAL_NODES_H
#define KP_PARTIAL_NODES_H

#include "analysis/series/series.h"

typedef enum {
  KP_NOT_PARTIAL,
  KP_LACKS_CALLS, /* it has nearly all of its time, since it is cheap on the other ranks */
  KP_LACKS_TIME,
} kp_partiality;

typedef struct {
  uint64_t path; /* a hash */
  kp_partiality partiality;
} kp_partial_node;

typedef struct {
  kp_partial_node *items; /* by path */
  size_t count;
} kp_partial_nodes;

/* For a window of the bins from `first` to below `end`. The caller frees `items`. */
kp_partial_nodes kp_find_partial_nodes(const kp_profile *whole, const kp_bins *bins, uint32_t first,
                                       uint32_t end);

/* An entry for each node of a profile of the same run, in an array that the caller frees. */
kp_partiality *kp_partiality_of_nodes(const kp_partial_nodes *partial, const kp_profile *profile);

#endif
