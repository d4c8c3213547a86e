#include "kpreport/query/hang/cause.h"

#include <stdlib.h>
#include <string.h>

#include "kpreport/base/memory.h"
#include "kpreport/query/hang/mismatch.h"

static void add_rank(kp_rank_numbers *ranks, uint32_t rank) {
  ranks->items = kp_xgrow(ranks->items, ranks->count, sizeof rank);
  ranks->items[ranks->count++] = rank;
}

static void find_waiting_ranks(kp_hang_cause *cause, const kp_wait_graph *graph) {
  cause->others.items = kp_ranks_waiting_for(graph, cause->culprits.items, cause->culprits.count,
                                             &cause->others.count);
}

static bool is_receive(const kp_awaited *operation) {
  return operation->kind == KP_AWAITS_RECEIVE || operation->kind == KP_AWAITS_PROBE;
}

static bool is_running(const kp_rank_state *rank) {
  return rank->standing == KP_RANK_NOT_STALLED || rank->standing == KP_RANK_ABSENT;
}

static bool has_running_rank(const kp_rank_states *states) {
  for (uint32_t rank = 0; rank < states->count; rank++) {
    if (is_running(&states->ranks[rank])) {
      return true;
    }
  }
  return false;
}

static bool is_busy(const kp_rank_state *rank) {
  return rank->standing == KP_RANK_STALLED && !kp_rank_is_blocked(rank) && !kp_rank_is_at_end(rank);
}

/* Ranks count collectives from their start of Kokkos, which need not be at the same turn. So turns
 * that differ explain a hang only if no member of the communicator is still at work. */
static bool find_other_collective(kp_hang_cause *cause, const kp_wait_graph *graph) {
  kp_mismatch mismatch = kp_find_mismatch(graph->states);
  if (!mismatch.usual) {
    return false;
  }
  kp_collective_range range = kp_collectives_on(graph->states, mismatch.usual->communicator);
  uint32_t members = 0;
  for (const kp_begun_collective *call = range.first; call < range.end; call++) {
    members += call == range.first || call[-1].rank != call->rank;
    if (is_busy(&graph->states->ranks[call->rank])) {
      return false;
    }
  }
  if (members < range.first->size && has_running_rank(graph->states)) {
    return false;
  }
  for (const kp_begun_collective *call = range.first; call < range.end; call++) {
    if (call->number == mismatch.number) {
      bool is_odd = strcmp(call->name, mismatch.odd->name) == 0;
      add_rank(is_odd ? &cause->culprits : &cause->others, call->rank);
    }
  }
  cause->kind = KP_CAUSE_OTHER_COLLECTIVE;
  cause->skipped = mismatch.usual;
  cause->instead = mismatch.odd;
  cause->is_certain = !mismatch.is_tie;
  return true;
}

/* Sets the collective that is awaited, and the ranks that have begun it. */
static void note_skipped(kp_hang_cause *cause, const kp_rank_states *states,
                         const kp_awaited *collective) {
  kp_collective_range range = kp_collectives_on(states, collective->communicator);
  for (const kp_begun_collective *call = range.first; call < range.end; call++) {
    if (call->number == collective->number) {
      add_rank(&cause->others, call->rank);
      cause->skipped = cause->skipped ? cause->skipped : call;
    }
  }
  cause->kind = cause->skipped ? KP_CAUSE_NOT_ENTERED : KP_CAUSE_UNKNOWN;
}

/* A message that the sender has sent with another tag, and that is not waited for. It counts only
 * if one of the two tags is new between them, since ranks do send ahead. */
static const kp_message_counts *find_stray(const kp_rank_states *states, uint32_t receiver,
                                           const kp_awaited *wanted, uint32_t sender) {
  const kp_rank_state *sending = &states->ranks[sender];
  const kp_message_counts *same =
      kp_counts_of(sending, wanted->communicator, receiver, wanted->tag);
  for (uint32_t i = 0; i < sending->channel_count && wanted->tag != KP_STALL_ANY; i++) {
    const kp_message_counts *sent = &sending->channels[i];
    if (sent->communicator != wanted->communicator || sent->peer != receiver || sent == same) {
      continue;
    }
    const kp_message_counts *own =
        kp_counts_of(&states->ranks[receiver], wanted->communicator, sender, sent->tag);
    if (own && sent->sends > own->receives && (own->receives == 0 || (same && same->sends == 0))) {
      return sent;
    }
  }
  return NULL;
}

static void blame_message(kp_hang_cause *cause, const kp_wait_graph *graph, uint32_t rank,
                          const kp_awaited *message) {
  cause->kind = is_receive(message) ? KP_CAUSE_UNSENT : KP_CAUSE_UNRECEIVED;
  cause->message = message;
  cause->is_certain = true;
  add_rank(&cause->culprits, rank);
  find_waiting_ranks(cause, graph);
  for (uint32_t sender = 0; sender < graph->states->count && !cause->stray; sender++) {
    if (is_receive(message) && (message->peer == sender || message->peer == KP_STALL_ANY)) {
      cause->stray = find_stray(graph->states, rank, message, sender);
      cause->stray_sender = sender;
    }
  }
}

static bool was_never_sent(const kp_rank_states *states, const kp_wait_edge *edge) {
  const kp_awaited *wanted = edge->operation;
  const kp_message_counts *sent =
      kp_counts_of(&states->ranks[edge->to], wanted->communicator, edge->from, wanted->tag);
  return is_receive(wanted) && wanted->tag != KP_STALL_ANY && sent && sent->sends == 0;
}

/* Whether ranks of another communicator have made the same call, as the halves of a split do. */
static bool is_called_by_other_group(const kp_rank_states *states, const kp_awaited *collective) {
  for (size_t i = 0; collective->stack[0] && i < states->collective_count; i++) {
    const kp_begun_collective *call = &states->collectives[i];
    if (call->communicator != collective->communicator && call->number == collective->number &&
        strcmp(call->stack, collective->stack) == 0) {
      return true;
    }
  }
  return false;
}

/* Either of two ranks that wait in different collectives may be wrong, but a call that the other
 * groups have made as well was due. */
static bool find_skip_in_group(kp_hang_cause *cause, const kp_rank_states *states) {
  const kp_wait_edge *skip = NULL;
  for (size_t i = 0; i < cause->cycle_length; i++) {
    const kp_wait_edge *edge = cause->cycle[i];
    if (edge->from >= states->count && is_called_by_other_group(states, edge->operation)) {
      if (skip) {
        return false;
      }
      skip = edge;
    }
  }
  if (skip) {
    add_rank(&cause->culprits, skip->to);
    cause->is_certain = true;
    note_skipped(cause, states, skip->operation);
  }
  return skip != NULL;
}

/* Where a cycle runs through a collective, the rank to look at is the one that waits for a message
 * from inside it. */
static bool explain_cycle(kp_hang_cause *cause, const kp_wait_graph *graph) {
  const kp_rank_states *states = graph->states;
  const kp_wait_edge **cycle = cause->cycle = kp_find_wait_cycle(graph, &cause->cycle_length);
  size_t length = cause->cycle_length;
  for (size_t i = 0; i < length; i++) {
    const kp_awaited *wanted = cycle[i]->operation;
    if (is_receive(wanted) && find_stray(states, cycle[i]->from, wanted, cycle[i]->to)) {
      blame_message(cause, graph, cycle[i]->from, wanted);
      return true;
    }
  }
  for (size_t i = 0; i < length; i++) {
    const kp_awaited *next = cycle[(i + 1) % length]->operation;
    if (cycle[i]->operation->kind == KP_AWAITS_COLLECTIVE || next->kind != KP_AWAITS_COLLECTIVE) {
      continue;
    }
    if (was_never_sent(states, cycle[i]) || !is_receive(cycle[i]->operation)) {
      blame_message(cause, graph, cycle[i]->from, cycle[i]->operation);
    } else {
      add_rank(&cause->culprits, cycle[i]->from);
      cause->message = cycle[i]->operation;
      cause->is_certain = true;
      note_skipped(cause, states, next);
    }
    return true;
  }
  if (find_skip_in_group(cause, states)) {
    return true;
  }
  for (size_t i = 0; i < length; i++) {
    if (cycle[i]->from < states->count) {
      add_rank(&cause->culprits, cycle[i]->from);
    }
  }
  if (length > 0) {
    cause->kind = KP_CAUSE_CYCLE;
    cause->is_certain = true;
    find_waiting_ranks(cause, graph);
  }
  return length > 0;
}

static bool is_awaited(const kp_wait_graph *graph, uint32_t rank) {
  return graph->first_in[rank] < graph->first_in[rank + 1];
}

/* The culprits are the busy ranks that do the same as the first. One that is awaited comes before
 * one that is not, and a kernel before host code. */
static bool find_busy(kp_hang_cause *cause, const kp_wait_graph *graph, bool must_be_awaited) {
  const kp_rank_state *ranks = graph->states->ranks;
  const kp_rank_state *first = NULL;
  for (uint32_t rank = 0; rank < graph->states->count; rank++) {
    bool is_better = !first || (first->activity == KP_STALL_HOST_CODE &&
                                ranks[rank].activity != KP_STALL_HOST_CODE);
    if (is_busy(&ranks[rank]) && is_better && (!must_be_awaited || is_awaited(graph, rank))) {
      first = &ranks[rank];
    }
  }
  for (uint32_t rank = 0; first && rank < graph->states->count; rank++) {
    if (is_busy(&ranks[rank]) && ranks[rank].activity == first->activity &&
        ranks[rank].node == first->node && (!must_be_awaited || is_awaited(graph, rank))) {
      add_rank(&cause->culprits, rank);
    }
  }
  if (first) {
    cause->kind = KP_CAUSE_BUSY;
    find_waiting_ranks(cause, graph);
  }
  return first != NULL;
}

/* No rank can leave such a collective before all have entered it. */
static bool needs_every_rank(const char *name) {
  return !strcasestr(name, "neighbor") && (strcasestr(name, "all") || strcasestr(name, "barrier"));
}

static bool find_ended_without_collective(kp_hang_cause *cause, const kp_wait_graph *graph) {
  const kp_rank_states *states = graph->states;
  for (uint32_t vertex = states->count; graph->edges && vertex < graph->vertex_count; vertex++) {
    const kp_wait_edge *end = graph->edges + graph->first_out[vertex + 1];
    const kp_wait_edge *first = graph->edges + graph->first_out[vertex];
    bool all_have_ended = true;
    for (const kp_wait_edge *edge = first; edge < end; edge++) {
      if (kp_rank_is_at_end(&states->ranks[edge->to])) {
        add_rank(&cause->culprits, edge->to);
      } else {
        all_have_ended = false;
      }
    }
    if (cause->culprits.count > 0) {
      note_skipped(cause, states, first->operation);
      cause->is_certain = first->is_sure || (all_have_ended && cause->culprits.count == 1) ||
                          (cause->skipped && needs_every_rank(cause->skipped->name));
      return true;
    }
  }
  return false;
}

/* In a call with several operations, one with a rank that has finished may be done already. */
static bool find_message_with_ended_rank(kp_hang_cause *cause, const kp_wait_graph *graph) {
  const kp_rank_states *states = graph->states;
  for (size_t i = 0; i < graph->first_out[states->count]; i++) {
    const kp_wait_edge *edge = &graph->edges[i];
    if (edge->to < states->count && kp_rank_is_at_end(&states->ranks[edge->to]) &&
        (edge->is_sure || states->ranks[edge->from].awaited_count == 1)) {
      blame_message(cause, graph, edge->from, edge->operation);
      return true;
    }
  }
  return false;
}

static bool find_running(kp_hang_cause *cause, const kp_wait_graph *graph) {
  for (uint32_t rank = 0; rank < graph->states->count; rank++) {
    if (is_running(&graph->states->ranks[rank]) && is_awaited(graph, rank)) {
      add_rank(&cause->culprits, rank);
    }
  }
  if (cause->culprits.count > 0) {
    cause->kind = KP_CAUSE_RUNNING;
    find_waiting_ranks(cause, graph);
  }
  return cause->culprits.count > 0;
}

static bool can_come_from_nobody(const kp_rank_states *states, uint32_t receiver,
                                 const kp_awaited *wanted) {
  for (uint32_t sender = 0; sender < states->count; sender++) {
    if (kp_match_receive(states, receiver, wanted, sender) == KP_MATCHED) {
      return false;
    }
  }
  return !has_running_rank(states);
}

/* Of the ranks that wait only for a message from anybody, the first that others wait for. */
static bool find_message_from_nobody(kp_hang_cause *cause, const kp_wait_graph *graph) {
  const kp_rank_states *states = graph->states;
  uint32_t chosen = KP_NONE;
  for (uint32_t rank = 0; rank < states->count; rank++) {
    const kp_rank_state *state = &states->ranks[rank];
    bool is_better = chosen == KP_NONE || (!is_awaited(graph, chosen) && is_awaited(graph, rank));
    if (is_better && state->awaited_count == 1 && is_receive(state->awaited) &&
        state->awaited->peer == KP_STALL_ANY) {
      chosen = rank;
    }
  }
  if (chosen == KP_NONE || !can_come_from_nobody(states, chosen, states->ranks[chosen].awaited)) {
    return false;
  }
  blame_message(cause, graph, chosen, states->ranks[chosen].awaited);
  return true;
}

/* What proves that the job cannot go on comes before what may only be slow. */
kp_hang_cause kp_hang_cause_of(const kp_wait_graph *graph) {
  kp_hang_cause cause = {0};
  if (find_other_collective(&cause, graph) || explain_cycle(&cause, graph) ||
      find_ended_without_collective(&cause, graph) || find_busy(&cause, graph, true) ||
      find_message_with_ended_rank(&cause, graph) || find_running(&cause, graph) ||
      find_busy(&cause, graph, false)) {
    return cause;
  }
  find_message_from_nobody(&cause, graph);
  return cause;
}

void kp_hang_cause_free(kp_hang_cause *cause) {
  free(cause->culprits.items);
  free(cause->others.items);
  free(cause->cycle);
}
