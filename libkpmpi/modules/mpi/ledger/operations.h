/* The life of a send, receive or collective: it is planned from a call's arguments, begun, and
 * completed. Each step is counted, and told to the timeline. The caller holds the ledger's lock. */
#ifndef KP_OPERATIONS_H
#define KP_OPERATIONS_H

#include "formats/kpt/mpi_action.h"
#include "libkpmpi/core/options.h"
#include "libkpmpi/modules/mpi/ledger/requests.h"

/* `communicator` may be NULL. `peer` is a rank in it, or a constant of shim/call.h. */
static inline void kp_operation_plan(kp_pending *operation, kp_mpi_operation_kind kind,
                                     kp_communicator *communicator, int32_t peer, int32_t tag) {
  if (!communicator) {
    kind = KP_MPI_UNKNOWN;
  } else if (kind != KP_MPI_COLLECTIVE && peer == KP_NO_PROCESS) {
    kind = KP_MPI_NOTHING;
  }
  operation->seen = (kp_mpi_operation){.kind = kind,
                                       .peer = KP_MPI_ANY,
                                       .tag = (uint32_t)tag,
                                       .communicator = communicator ? communicator->id : 0};
  operation->request = 0;
  operation->communicator = communicator;
  operation->peer = NULL;
  operation->bytes = operation->ticket = operation->posted = 0;
  operation->local_peer = peer;
  operation->is_persistent = operation->is_active = false;
  operation->is_cancelled = operation->gets_no_status = false;
  operation->has_received = operation->ends_meeting = false;
}

/* False once the entry of its freed communicator has gone to another. */
static inline bool kp_has_communicator(const kp_pending *operation) {
  return operation->communicator && operation->communicator->id == operation->seen.communicator;
}

static inline void kp_collective_begin(kp_pending *operation, const kp_node *node) {
  kp_communicator *counter = operation->communicator->counter;
  operation->seen.number = ++counter->collectives;
  counter->recent[counter->collectives % KP_MPI_RECENT_COLLECTIVES] =
      (kp_mpi_collective){node, operation->seen.stack};
}

/* It is begun by a call of `node`, whose backtrace is `stack`. A send's `number` becomes its place
 * among the messages to its peer. */
static inline void kp_operation_begin(kp_pending *operation, const kp_node *node, uint32_t stack) {
  kp_mpi_operation *seen = &operation->seen;
  operation->is_active = true;
  operation->is_cancelled = false;
  seen->stack = stack;
  if (seen->kind == KP_MPI_NOTHING || !kp_has_communicator(operation)) {
    return;
  }
  if (seen->kind == KP_MPI_COLLECTIVE) {
    kp_collective_begin(operation, node);
  } else if (seen->kind == KP_MPI_PROBE || operation->local_peer == KP_WILDCARD ||
             seen->tag == KP_MPI_ANY) {
    seen->peer = kp_world_rank(operation->communicator, operation->local_peer);
  } else {
    kp_channel *channel =
        kp_channel_of(operation->communicator, operation->local_peer, (int32_t)seen->tag);
    operation->peer = channel->peer;
    seen->peer = channel->counts.peer;
    if (seen->kind == KP_MPI_SEND) {
      channel->counts.sends++;
      channel->counts.send_stack = stack;
      seen->number = ++channel->peer->sent.messages;
    } else {
      channel->counts.receives++;
    }
  }
}

/* The part of kp_operation_tell that runs when there is a timeline. */
void kp_operation_to_timeline(const kp_pending *operation, kp_mpi_action_kind kind);

static inline void kp_operation_tell(const kp_pending *operation, kp_mpi_action_kind kind) {
  if (__builtin_expect(kp_options.timeline, 0)) {
    kp_operation_to_timeline(operation, kind);
  }
}

/* Tells the timeline of an operation that has been begun, once its request and size are known. */
static inline void kp_operation_announce(const kp_pending *operation) {
  if (!kp_options.timeline) {
    return;
  }
  if (operation->seen.kind == KP_MPI_SEND) {
    kp_operation_tell(operation, KP_ACTION_SEND);
  } else if (operation->seen.kind == KP_MPI_COLLECTIVE) {
    kp_operation_tell(operation, KP_ACTION_COLLECTIVE);
  } else if (operation->seen.kind == KP_MPI_RECEIVE && operation->request) {
    kp_operation_tell(operation, KP_ACTION_RECEIVE_POSTED);
  }
}

/* Finds out from the status which message a receive or probe got. `status` may be NULL. */
static inline void kp_operation_match(kp_pending *operation, const void *status) {
  kp_mpi_status got = {operation->local_peer, (int32_t)operation->seen.tag, operation->bytes};
  if (status && !operation->gets_no_status) {
    got = kp_mpi.read_status(status);
  }
  operation->bytes = got.bytes;
  if (operation->peer) {
    return;
  }
  operation->peer = kp_other_peers();
  if (kp_has_communicator(operation) && got.source >= 0) {
    kp_channel *channel = kp_channel_of(operation->communicator, got.source, got.tag);
    channel->counts.receives += operation->seen.kind == KP_MPI_RECEIVE;
    operation->peer = channel->peer;
    operation->seen.peer = channel->counts.peer;
    operation->seen.tag = (uint32_t)got.tag;
  }
}

/* Takes back what kp_operation_begin has counted. */
static inline void kp_operation_undo(kp_pending *operation) {
  if (operation->peer && kp_has_communicator(operation)) {
    kp_channel *channel =
        kp_channel_of(operation->communicator, operation->local_peer, (int32_t)operation->seen.tag);
    if (operation->seen.kind == KP_MPI_SEND) {
      channel->counts.sends--;
      operation->peer->sent.messages--;
    } else {
      channel->counts.receives--;
    }
  }
  operation->seen.kind = KP_MPI_NOTHING;
}

/* A receive's or probe's `number` becomes the place of its message among those from its peer. */
static inline void kp_operation_complete(kp_pending *operation, const void *status) {
  kp_mpi_operation_kind kind = operation->seen.kind;
  if (operation->is_cancelled && status && kp_mpi.was_cancelled(status)) {
    kp_operation_tell(operation, KP_ACTION_CANCELLED);
    kp_operation_undo(operation);
  } else if (kind == KP_MPI_RECEIVE || kind == KP_MPI_PROBE) {
    kp_operation_match(operation, status);
    operation->seen.number = operation->peer->received.messages + 1;
    if (kind == KP_MPI_RECEIVE) {
      kp_count_received(operation->peer, operation->bytes);
      kp_operation_tell(operation, KP_ACTION_RECEIVED);
    }
  } else if (operation->request && kind == KP_MPI_SEND) {
    kp_operation_tell(operation, KP_ACTION_SEND_DONE);
  } else if (operation->request && kind == KP_MPI_COLLECTIVE) {
    kp_operation_tell(operation, KP_ACTION_COLLECTIVE_DONE);
  }
}

#endif
