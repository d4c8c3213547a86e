/* Who waits for whom among stalled ranks. The first vertices are the ranks. Each further one is a
 * collective that some rank waits in, and leads to the ranks that have not entered it, so that the
 * graph stays as small as the job. */
#ifndef KP_WAIT_GRAPH_H
#define KP_WAIT_GRAPH_H

#include "kpreport/query/hang/rank_states.h"

typedef struct {
  uint32_t from;
  uint32_t to;
  const kp_awaited *operation;
  bool is_sure; /* `from` cannot go on before `to` has acted; otherwise it merely may be so */
} kp_wait_edge;

typedef struct {
  const kp_rank_states *states;
  uint32_t vertex_count;
  kp_wait_edge *edges; /* by `from` */
  size_t edge_count;
  size_t *first_out;        /* for each vertex and one more, a place in `edges` */
  const kp_wait_edge **ins; /* the same edges by `to` */
  size_t *first_in;
} kp_wait_graph;

/* The graph borrows the states. The caller frees it with kp_wait_graph_free. */
kp_wait_graph kp_wait_graph_of(const kp_rank_states *states);
void kp_wait_graph_free(kp_wait_graph *graph);

/* A cycle of sure edges, in order, from its lowest vertex on. The caller frees the list. *length is
 * 0 if there is none. */
const kp_wait_edge **kp_find_wait_cycle(const kp_wait_graph *graph, size_t *length);

/* The other ranks that wait for any of these, also through others, in rising order. The caller
 * frees the list. */
uint32_t *kp_ranks_waiting_for(const kp_wait_graph *graph, const uint32_t *ranks, size_t count,
                               size_t *found);

/* Whether `sender` has sent `receiver` a message that would end this receive or probe. */
typedef enum { KP_NOT_MATCHED, KP_MATCHED, KP_MATCH_UNKNOWN } kp_match;
kp_match kp_match_receive(const kp_rank_states *states, uint32_t receiver,
                          const kp_awaited *operation, uint32_t sender);

#endif
