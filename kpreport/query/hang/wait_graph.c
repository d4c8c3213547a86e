#include "kpreport/query/hang/wait_graph.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "formats/model/cost.h"
#include "kpreport/base/memory.h"

static kp_match match_any_tag(const kp_rank_state *receiving, uint32_t receiver,
                              const kp_rank_state *sending, uint32_t sender,
                              uint64_t communicator) {
  bool lists_all =
      sending->standing == KP_RANK_STALLED && !(sending->flags & KP_STALL_LACKS_CHANNELS);
  for (uint32_t i = 0; i < sending->channel_count; i++) {
    const kp_message_counts *sent = &sending->channels[i];
    if (sent->communicator == communicator && sent->peer == receiver) {
      const kp_message_counts *own = kp_counts_of(receiving, communicator, sender, sent->tag);
      if (own && sent->sends > own->receives) {
        return KP_MATCHED;
      }
      lists_all &= own != NULL;
    }
  }
  return lists_all ? KP_NOT_MATCHED : KP_MATCH_UNKNOWN;
}

kp_match kp_match_receive(const kp_rank_states *states, uint32_t receiver,
                          const kp_awaited *operation, uint32_t sender) {
  const kp_rank_state *receiving = &states->ranks[receiver];
  const kp_rank_state *sending = &states->ranks[sender];
  if (operation->tag == KP_STALL_ANY) {
    return match_any_tag(receiving, receiver, sending, sender, operation->communicator);
  }
  const kp_message_counts *sent =
      kp_counts_of(sending, operation->communicator, receiver, operation->tag);
  const kp_message_counts *own =
      kp_counts_of(receiving, operation->communicator, sender, operation->tag);
  if (sent && sent->sends == 0) {
    return KP_NOT_MATCHED;
  }
  if (!sent || !own) {
    return KP_MATCH_UNKNOWN;
  }
  /* A probe, and a receive with a wildcard, are not among the receives that were begun. */
  bool is_counted = operation->kind == KP_AWAITS_RECEIVE && operation->peer != KP_STALL_ANY;
  return sent->sends >= own->receives + !is_counted ? KP_MATCHED : KP_NOT_MATCHED;
}

/* Whether the rank waits for the other end of a transfer with `peer`. */
static bool awaits_other_end(const kp_rank_state *rank, uint32_t peer,
                             const kp_awaited *operation) {
  for (uint32_t i = 0; i < rank->awaited_count; i++) {
    const kp_awaited *own = &rank->awaited[i];
    bool is_opposite = (own->kind == KP_AWAITS_SEND) != (operation->kind == KP_AWAITS_SEND) &&
                       own->kind != KP_AWAITS_COLLECTIVE;
    bool has_wildcard = own->tag == KP_STALL_ANY || operation->tag == KP_STALL_ANY;
    if (is_opposite && own->communicator == operation->communicator &&
        (own->peer == peer || own->peer == KP_STALL_ANY) &&
        (own->tag == operation->tag || has_wildcard)) {
      return true;
    }
  }
  return false;
}

static kp_match match_send(const kp_rank_states *states, uint32_t sender, const kp_awaited *send) {
  const kp_rank_state *receiving = &states->ranks[send->peer];
  const kp_message_counts *own =
      kp_counts_of(&states->ranks[sender], send->communicator, send->peer, send->tag);
  const kp_message_counts *posted = kp_counts_of(receiving, send->communicator, sender, send->tag);
  if (own && posted && posted->receives >= own->sends) {
    return KP_MATCHED;
  }
  return own && posted && !awaits_other_end(receiving, sender, send) ? KP_NOT_MATCHED
                                                                     : KP_MATCH_UNKNOWN;
}

/* Without counts, a call's only message is still known to be unmatched if the peer sits in MPI and
 * is not busy with it: MPI would have moved it by now. */
static kp_match match_message(const kp_rank_states *states, uint32_t rank,
                              const kp_awaited *operation) {
  kp_match match = operation->kind == KP_AWAITS_SEND
                       ? match_send(states, rank, operation)
                       : kp_match_receive(states, rank, operation, operation->peer);
  const kp_rank_state *peer = &states->ranks[operation->peer];
  if (match == KP_MATCH_UNKNOWN && states->ranks[rank].awaited_count == 1 &&
      kp_rank_is_blocked(peer) && !awaits_other_end(peer, rank, operation)) {
    return KP_NOT_MATCHED;
  }
  return match;
}

typedef struct {
  kp_wait_graph *graph;
  kp_string_table collectives; /* "communicator number"; an id is a vertex after the ranks */
  bool *is_unmet;              /* by that id: some rank has certainly not entered it */
  uint32_t *not_stalled;
  size_t not_stalled_count;
} builder;

static void add_edge(kp_wait_graph *graph, kp_wait_edge edge) {
  graph->edges = kp_xgrow(graph->edges, graph->edge_count, sizeof edge);
  graph->edges[graph->edge_count++] = edge;
}

/* Members are known by their own accounts, so those that have not stalled are known only by
 * elimination. Before its second collective even a stalled member may not know a communicator. */
static bool all_not_stalled_are_members(const builder *build, const kp_awaited *collective,
                                        uint32_t size, uint32_t members_known) {
  if (collective->communicator == KP_STALL_WORLD || size == build->graph->states->count) {
    return true;
  }
  return collective->number > 1 && members_known + build->not_stalled_count == size;
}

/* Returns whether some rank has certainly not entered the collective. */
static bool add_absentees(builder *build, uint32_t vertex, const kp_awaited *collective) {
  kp_collective_range range = kp_collectives_on(build->graph->states, collective->communicator);
  uint32_t members_known = 0;
  bool is_unmet = false;
  for (const kp_begun_collective *begun = range.first; begun < range.end; begun++) {
    bool is_latest = begun == range.first || begun[-1].rank != begun->rank;
    members_known += is_latest;
    if (is_latest && begun->number < collective->number) {
      add_edge(build->graph, (kp_wait_edge){vertex, begun->rank, collective, true});
      is_unmet = true;
    }
  }
  uint32_t size = range.first < range.end ? range.first->size : 0;
  if (!is_unmet && all_not_stalled_are_members(build, collective, size, members_known)) {
    for (size_t i = 0; i < build->not_stalled_count; i++) {
      add_edge(build->graph, (kp_wait_edge){vertex, build->not_stalled[i], collective, false});
    }
  }
  return is_unmet;
}

static uint32_t vertex_of(builder *build, const kp_awaited *collective) {
  char text[48];
  int length = snprintf(text, sizeof text, "%" PRIx64 " %" PRIx64, collective->communicator,
                        collective->number);
  uint32_t known = build->collectives.count;
  uint32_t id = kp_strings_intern(&build->collectives, kp_string_key(text, (size_t)length));
  kp_check_memory(id != KP_NONE);
  uint32_t vertex = build->graph->states->count + id;
  if (id == known) {
    build->is_unmet = kp_xgrow(build->is_unmet, id, sizeof *build->is_unmet);
    build->is_unmet[id] = add_absentees(build, vertex, collective);
  }
  return vertex;
}

/* The edge for one operation, whose `to` is KP_NONE if it waits for no rank that is known. */
static kp_wait_edge edge_for(builder *build, uint32_t rank, const kp_awaited *operation) {
  const kp_rank_states *states = build->graph->states;
  kp_wait_edge edge = {rank, KP_NONE, operation, false};
  if (operation->kind == KP_AWAITS_COLLECTIVE) {
    edge.to = vertex_of(build, operation);
    edge.is_sure = build->is_unmet[edge.to - states->count];
  } else if (operation->kind != KP_AWAITS_UNKNOWN && operation->peer != KP_STALL_ANY) {
    kp_match match = match_message(states, rank, operation);
    edge.to = match == KP_MATCHED ? KP_NONE : operation->peer;
    edge.is_sure = match == KP_NOT_MATCHED;
  }
  return edge;
}

/* A small send completes without a receive, so a send is surely what holds a call up only if
 * nothing else can. A call that ends with any of several operations surely needs none of them. */
static void add_edges_of_rank(builder *build, uint32_t rank) {
  const kp_rank_state *state = &build->graph->states->ranks[rank];
  kp_wait_edge *edges = kp_xcalloc(state->awaited_count, sizeof *edges);
  uint32_t count = 0;
  uint32_t open_operations = (state->flags & KP_STALL_LACKS_OPERATIONS) != 0;
  bool has_reason = false;
  for (const kp_awaited *operation = state->awaited;
       operation && operation < state->awaited + state->awaited_count; operation++) {
    kp_wait_edge edge = edge_for(build, rank, operation);
    open_operations += edge.to != KP_NONE || operation->kind == KP_AWAITS_UNKNOWN ||
                       operation->peer == KP_STALL_ANY;
    if (edge.to != KP_NONE) {
      edges[count++] = edge;
      has_reason |= edge.is_sure && operation->kind != KP_AWAITS_SEND;
    }
  }
  bool has_choice = state->flags & KP_STALL_NEEDS_ANY && open_operations > 1;
  for (kp_wait_edge *edge = edges; edge < edges + count; edge++) {
    bool is_send = edge->operation->kind == KP_AWAITS_SEND;
    if (is_send && has_reason && !has_choice) {
      continue;
    }
    edge->is_sure &= !has_choice && (!is_send || open_operations == 1);
    add_edge(build->graph, *edge);
  }
  free(edges);
}

static int by_start(const void *left, const void *right) {
  const kp_wait_edge *a = left;
  const kp_wait_edge *b = right;
  KP_ORDER_BY(a->from, b->from)
  KP_ORDER_BY(a->to, b->to)
  KP_ORDER_BY(a->operation, b->operation)
  return 0;
}

static int by_end(const void *left, const void *right) {
  const kp_wait_edge *a = *(const kp_wait_edge *const *)left;
  const kp_wait_edge *b = *(const kp_wait_edge *const *)right;
  KP_ORDER_BY(a->to, b->to)
  KP_ORDER_BY(a, b)
  return 0;
}

static void index_edges(kp_wait_graph *graph) {
  graph->first_out = kp_xcalloc(graph->vertex_count + 1, sizeof(size_t));
  graph->first_in = kp_xcalloc(graph->vertex_count + 1, sizeof(size_t));
  graph->ins = kp_xcalloc(graph->edge_count, sizeof(const kp_wait_edge *));
  if (graph->edges) {
    qsort(graph->edges, graph->edge_count, sizeof *graph->edges, by_start);
  }
  for (size_t i = 0; i < graph->edge_count; i++) {
    graph->ins[i] = &graph->edges[i];
    graph->first_out[graph->edges[i].from + 1]++;
    graph->first_in[graph->edges[i].to + 1]++;
  }
  qsort(graph->ins, graph->edge_count, sizeof(const kp_wait_edge *), by_end);
  for (uint32_t vertex = 0; vertex < graph->vertex_count; vertex++) {
    graph->first_out[vertex + 1] += graph->first_out[vertex];
    graph->first_in[vertex + 1] += graph->first_in[vertex];
  }
}

kp_wait_graph kp_wait_graph_of(const kp_rank_states *states) {
  kp_wait_graph graph = {.states = states};
  builder build = {.graph = &graph, .not_stalled = kp_xcalloc(states->count, sizeof(uint32_t))};
  for (uint32_t rank = 0; rank < states->count; rank++) {
    if (states->ranks[rank].standing != KP_RANK_STALLED) {
      build.not_stalled[build.not_stalled_count++] = rank;
    }
  }
  for (uint32_t rank = 0; rank < states->count; rank++) {
    if (kp_rank_is_blocked(&states->ranks[rank])) {
      add_edges_of_rank(&build, rank);
    }
  }
  graph.vertex_count = states->count + build.collectives.count;
  index_edges(&graph);
  kp_strings_free(&build.collectives);
  free(build.is_unmet);
  free(build.not_stalled);
  return graph;
}

void kp_wait_graph_free(kp_wait_graph *graph) {
  free(graph->edges);
  free(graph->first_out);
  free(graph->ins);
  free(graph->first_in);
}

/* For each vertex, how many of its sure edges lead to a cycle. Vertices that have none are taken
 * away until only those are left. The caller frees the counts. */
static uint32_t *count_ways_to_cycles(const kp_wait_graph *graph) {
  uint32_t *ways = kp_xcalloc(graph->vertex_count, sizeof *ways);
  uint32_t *removed = kp_xcalloc(graph->vertex_count, sizeof *removed);
  size_t count = 0;
  for (size_t i = 0; i < graph->edge_count; i++) {
    ways[graph->edges[i].from] += graph->edges[i].is_sure;
  }
  for (uint32_t vertex = 0; vertex < graph->vertex_count; vertex++) {
    if (ways[vertex] == 0) {
      removed[count++] = vertex;
    }
  }
  for (size_t next = 0; next < count; next++) {
    for (size_t i = graph->first_in[removed[next]]; i < graph->first_in[removed[next] + 1]; i++) {
      if (graph->ins[i]->is_sure && --ways[graph->ins[i]->from] == 0) {
        removed[count++] = graph->ins[i]->from;
      }
    }
  }
  free(removed);
  return ways;
}

static const kp_wait_edge *edge_towards_cycle(const kp_wait_graph *graph, const uint32_t *ways,
                                              uint32_t vertex) {
  const kp_wait_edge *edge = &graph->edges[graph->first_out[vertex]];
  while (!edge->is_sure || ways[edge->to] == 0) {
    edge++;
  }
  return edge;
}

const kp_wait_edge **kp_find_wait_cycle(const kp_wait_graph *graph, size_t *length) {
  const kp_wait_edge **cycle = kp_xcalloc(graph->vertex_count, sizeof(const kp_wait_edge *));
  uint32_t *ways = count_ways_to_cycles(graph);
  uint32_t vertex = 0;
  while (vertex < graph->vertex_count && ways[vertex] == 0) {
    vertex++;
  }
  *length = 0;
  if (vertex < graph->vertex_count) {
    /* After as many steps as there are vertices the walk is on the cycle, and in as many more it
     * has seen all of it. */
    uint32_t lowest = KP_NONE;
    for (size_t step = 0; step < 2 * (size_t)graph->vertex_count; step++) {
      vertex = edge_towards_cycle(graph, ways, vertex)->to;
      if (step >= graph->vertex_count && vertex < lowest) {
        lowest = vertex;
      }
    }
    for (vertex = lowest; *length == 0 || vertex != lowest; vertex = cycle[(*length)++]->to) {
      cycle[*length] = edge_towards_cycle(graph, ways, vertex);
    }
  }
  free(ways);
  return cycle;
}

uint32_t *kp_ranks_waiting_for(const kp_wait_graph *graph, const uint32_t *ranks, size_t count,
                               size_t *found) {
  enum { UNSEEN, GIVEN, WAITS };
  uint8_t *marks = kp_xcalloc(graph->vertex_count, sizeof *marks);
  uint32_t *queue = kp_xcalloc(graph->vertex_count, sizeof *queue);
  for (size_t i = 0; i < count; i++) {
    queue[i] = ranks[i];
    marks[ranks[i]] = GIVEN;
  }
  for (size_t next = 0; next < count; next++) {
    for (size_t i = graph->first_in[queue[next]]; i < graph->first_in[queue[next] + 1]; i++) {
      uint32_t from = graph->ins[i]->from;
      if (marks[from] == UNSEEN) {
        marks[from] = WAITS;
        queue[count++] = from;
      }
    }
  }
  *found = 0;
  for (uint32_t rank = 0; rank < graph->states->count; rank++) {
    if (marks[rank] == WAITS) {
      queue[(*found)++] = rank;
    }
  }
  free(marks);
  return queue;
}
