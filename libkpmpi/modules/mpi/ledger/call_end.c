/* After an MPI call: settles its operations while its node is still open, as the timeline needs,
 * then closes the node, and offers the meetings that ended in it. */
#include "libkpmpi/modules/mpi/ledger/calls.h"
#include "libkpmpi/modules/mpi/ledger/intervals.h"
#include "libkpmpi/modules/mpi/ledger/operations.h"
#include "libkpmpi/modules/mpi/ledger/thread_call.h"
#include "libkpmpi/record/recorder.h"
#include "libkpmpi/record/timer.h"

/* Numbers the calls that complete messages. */
static uint64_t completing_calls;

/* The span of a call in ticks. It is empty if the call is not recorded. */
typedef struct {
  uint64_t start;
  uint64_t end;
} span;

/* The growth of the node's total is the moment of the end, so no clock is read again. */
__attribute__((noinline)) static span close_slowly(const kp_thread_call *own,
                                                   const kp_mpi_call *call) {
  const kp_node *node = own->node;
  if (!node) {
    kp_call_end(call->token, call->bytes);
    return (span){0, 0};
  }
  bool is_silent = node->silent;
  int64_t before = KP_LOAD(node->ticks);
  uint64_t start = KP_LOAD(node->start);
  kp_call_end(call->token, call->bytes);
  uint64_t end = (uint64_t)(KP_LOAD(node->ticks) - before);
  /* Another thread may have paused the recording meanwhile, or ended it. */
  if (!is_silent && before < 0 && KP_LOAD(node->ticks) >= 0 && end >= start) {
    return (span){start, end};
  }
  if (own == kp_thread_calls) {
    kp_intervals_restart(kp_ticks());
    kp_work_log_skip(NULL, 0, kp_ticks());
  }
  return (span){0, 0};
}

/* Returns whether the call was the main thread's, and recorded. Either way it sets the call's
 * ticks.
 */
static bool close_node(const kp_thread_call *own, const kp_mpi_call *call, bool in_vain,
                       kp_ended_call *ended) {
  kp_node *node = own->node;
  span taken;
  if (own == kp_thread_calls && KP_LOAD(kp_main_state.slow_reasons) == 0 &&
      KP_LOAD(kp_main_state.top) == node) {
    taken.end = kp_counter();
    taken.start = KP_LOAD(node->start);
    kp_timer_close(&kp_main_state, node, taken.end);
    KP_ADD(node->slots[KP_BYTES_SLOT], call->bytes);
    taken.end = taken.end > taken.start ? taken.end : taken.start;
  } else {
    taken = close_slowly(own, call);
    if (own != kp_thread_calls || taken.end == 0) {
      *ended = (kp_ended_call){.call.ticks = taken.end - taken.start};
      return false;
    }
  }
  *ended = kp_intervals_pass(node, own->stack, taken.start, taken.end, in_vain);
  return true;
}

__attribute__((noinline, flatten)) static void
end_plain_call(const kp_thread_call *own, const kp_mpi_call *call, bool in_vain) {
  kp_ended_call ended;
  close_node(own, call, in_vain, &ended);
}

/* The table's entry of which this is a copy, or NULL. */
static kp_pending *entry_of(const kp_pending *operation) {
  kp_pending *entry = kp_request_find(operation->request);
  return entry && entry->serial == operation->serial ? entry : NULL;
}

static void close_request(const kp_pending *operation, bool is_freed) {
  kp_pending *entry = entry_of(operation);
  if (entry && entry->is_persistent && !is_freed) {
    entry->is_active = false;
  } else if (entry) {
    kp_request_remove(entry);
  }
}

/* NULL if the messages of that peer are not told apart. */
static kp_message_stream *stream_of(const kp_pending *operation) {
  if (!operation->peer || operation->peer->rank == KP_MPI_ANY) {
    return NULL;
  }
  return operation->seen.kind == KP_MPI_SEND ? &operation->peer->sent : &operation->peer->received;
}

static bool is_followed_collective(const kp_pending *operation) {
  return operation->seen.kind == KP_MPI_COLLECTIVE && kp_has_communicator(operation) &&
         !operation->communicator->group.is_inter;
}

/* Of the messages of one stream that a call completes, the first stands for all. A probe has done
 * the waiting for the receive that follows it. */
static bool ends_meeting(const kp_pending *operation) {
  kp_mpi_operation_kind kind = operation->seen.kind;
  kp_message_stream *stream = kind == KP_MPI_NOTHING ? NULL : stream_of(operation);
  if (!stream) {
    return is_followed_collective(operation);
  }
  bool is_first = stream->last_call != completing_calls;
  stream->last_call = completing_calls;
  if (kind != KP_MPI_SEND) {
    is_first &= !operation->peer->has_probed;
    operation->peer->has_probed = kind == KP_MPI_PROBE;
  }
  return is_first;
}

typedef struct {
  uint32_t meetings;
  uint32_t receives;
} completions;

static void complete(kp_pending *operation, const void *status, completions *tally) {
  if (!operation->is_active) {
    return;
  }
  KP_ADD(kp_completed_operations, 1);
  kp_operation_complete(operation, status);
  operation->has_received =
      operation->seen.kind == KP_MPI_RECEIVE || operation->seen.kind == KP_MPI_PROBE;
  operation->ends_meeting = ends_meeting(operation);
  tally->receives += operation->has_received;
  tally->meetings += operation->ends_meeting;
}

static void meet(const kp_pending *operation, kp_ended_call ended) {
  if (operation->seen.kind == KP_MPI_COLLECTIVE) {
    kp_meet_in_collective(operation->communicator, operation->seen.number, false, ended);
  } else if (operation->seen.kind != KP_MPI_SEND || !operation->request) {
    kp_meet_in_message(operation, ended, false);
  } else if (operation->ticket) {
    kp_meeting_complete(operation->ticket, ended.call);
  }
}

/* The operation at that place among those which the call has completed; NULL if there is none. */
static kp_pending *completed_at(const kp_thread_call *own, const kp_mpi_call *call,
                                uint32_t place) {
  uint32_t index = call->indices ? (uint32_t)call->indices[place] : place;
  return index < own->count ? &own->room->operations[index] : NULL;
}

/* It has completed `count` operations, whose receives share its time equally. */
static void end_completing_call(const kp_thread_call *own, const kp_mpi_call *call, uint32_t count,
                                completions tally) {
  kp_ended_call ended;
  bool is_followed = close_node(own, call, false, &ended);
  uint64_t each = tally.receives > 1 ? ended.call.ticks / tally.receives : ended.call.ticks;
  ended.call.sharers = tally.meetings;
  for (uint32_t i = 0; i < count; i++) {
    kp_pending *operation = completed_at(own, call, i);
    if (!operation) {
      continue;
    }
    if (operation->has_received) {
      operation->peer->received_ticks += each;
    }
    if (operation->ends_meeting && is_followed) {
      meet(operation, ended);
    }
    operation->request = 0; /* so that a later call copies it anew */
  }
}

static void end_blocking_collective(const kp_thread_call *own, const kp_mpi_call *call) {
  kp_pending *operation = own->room->operations;
  operation->bytes = call->bytes;
  kp_operation_announce(operation);
  KP_ADD(kp_completed_operations, 1);
  if (call->made && operation->seen.kind == KP_MPI_COLLECTIVE) {
    kp_communicator_made(call->made, operation->seen.communicator, operation->seen.number);
  }
  kp_ended_call ended;
  if (close_node(own, call, false, &ended) && is_followed_collective(operation)) {
    kp_meet_in_collective(operation->communicator, operation->seen.number,
                          call->role == KP_ROLE_TIGHT_COLLECTIVE, ended);
  }
}

static void end_blocking_messages(const kp_thread_call *own, const kp_mpi_call *call) {
  kp_pending *operations = own->room->operations;
  if (call->role == KP_ROLE_MATCH && operations->seen.kind == KP_MPI_PROBE) {
    operations->seen.kind = KP_MPI_RECEIVE;
  }
  completions tally = {0};
  completing_calls++;
  for (uint32_t i = 0; i < own->count; i++) {
    operations[i].bytes = call->sent_bytes;
    kp_operation_announce(&operations[i]);
    complete(&operations[i], call->statuses, &tally);
  }
  end_completing_call(own, call, own->count, tally);
}

/* A send that is left open has arrived for its receiver, although its own call comes later. A
 * receive is ready for its sender from now on. `entry` is the one in the table, or NULL. */
static void note_open(const kp_pending *operation, kp_pending *entry, kp_ended_call ended) {
  if (operation->seen.kind == KP_MPI_SEND && operation->is_active && stream_of(operation)) {
    uint64_t ticket = kp_meet_in_message(operation, ended, true);
    if (entry) {
      entry->ticket = ticket;
    }
  } else if (entry) {
    entry->posted = kp_work_clock(ended.end);
  }
}

/* Of the two operations of MPI_Isendrecv, the request stands for the receive. Libraries leave its
 * status empty. */
static void end_posting_call(const kp_thread_call *own, kp_mpi_call *call) {
  kp_pending *first = own->room->operations;
  kp_pending *posted = first + own->count - 1;
  kp_pending *entry = kp_request_add(kp_request_at(call, 0));
  if (entry) {
    kp_request_fill(entry, posted);
  } else {
    entry = posted;
  }
  entry->bytes = call->role == KP_ROLE_SEND ? call->sent_bytes : call->bytes - call->sent_bytes;
  entry->is_persistent = call->form == KP_FORM_PERSISTENT;
  if (entry->is_persistent) {
    call->bytes = 0; /* they count at each start */
  }
  entry->gets_no_status = posted != first;
  if (posted != first) {
    first->bytes = call->sent_bytes;
    kp_operation_announce(first);
  }
  if (entry->is_active) {
    kp_operation_announce(entry);
  }
  kp_ended_call ended;
  if (close_node(own, call, false, &ended)) {
    note_open(first, posted == first ? entry : NULL, ended);
  }
}

static void end_completion(const kp_thread_call *own, const kp_mpi_call *call) {
  completions tally = {0};
  completing_calls++;
  /* This thread's copies of the other requests still hold. */
  own->room->version++;
  kp_requests.version++;
  const char *status = call->statuses;
  uint32_t count = call->done > 0 ? (uint32_t)call->done : 0;
  for (uint32_t i = 0; i < count; i++, status += kp_mpi.status_size) {
    kp_pending *operation = completed_at(own, call, i);
    if (operation) {
      complete(operation, status, &tally);
      close_request(operation, false);
    }
  }
  end_completing_call(own, call, count, tally);
}

__attribute__((noinline, flatten)) static void end_start(const kp_thread_call *own,
                                                         kp_mpi_call *call) {
  kp_pending *operations = own->room->operations;
  kp_requests.version++;
  for (uint32_t i = 0; i < own->count; i++) {
    kp_pending *entry = entry_of(&operations[i]);
    if (entry) {
      entry->ticket = 0;
      kp_operation_begin(entry, own->node, own->stack);
      kp_operation_announce(entry);
      operations[i] = *entry;
      call->bytes += entry->bytes;
    }
  }
  kp_ended_call ended;
  bool is_followed = close_node(own, call, false, &ended);
  for (uint32_t i = 0; is_followed && i < own->count; i++) {
    note_open(&operations[i], entry_of(&operations[i]), ended);
  }
}

__attribute__((noinline)) static void end_cancel_or_free(const kp_thread_call *own,
                                                         const kp_mpi_call *call) {
  const kp_pending *operation = own->room->operations;
  kp_pending *entry = entry_of(operation);
  kp_requests.version++;
  if (entry && call->role == KP_ROLE_CANCEL) {
    entry->is_cancelled = true;
  } else if (entry) {
    if (operation->is_active && operation->seen.kind == KP_MPI_SEND) {
      kp_operation_tell(operation, KP_ACTION_SEND_DONE);
    }
    kp_request_remove(entry);
  }
  end_plain_call(own, call, false);
}

/* A call that fails may still have freed some of its requests. */
__attribute__((noinline)) static void end_failed_call(const kp_thread_call *own,
                                                      const kp_mpi_call *call) {
  kp_requests.version++;
  for (uint32_t i = 0; i < own->count; i++) {
    kp_pending *operation = &own->room->operations[i];
    if (!kp_is_given_requests(call) && operation->seen.kind == KP_MPI_SEND) {
      kp_operation_undo(operation);
    } else if (kp_is_given_requests(call) && kp_request_at(call, i) != operation->request) {
      close_request(operation, true);
    }
  }
  end_plain_call(own, call, false);
}

static bool is_poll(const kp_mpi_call *call) {
  return call->role == KP_ROLE_PROBE || call->role == KP_ROLE_MATCH ||
         (call->role >= KP_ROLE_COMPLETE_ALL && call->role <= KP_ROLE_INSPECT);
}

/* Calls between the steps would cost as much as the steps. */
__attribute__((flatten)) void kp_ledger_end(kp_mpi_call *call) {
  kp_thread_call *own = call->state;
  if (!own) {
    kp_call_end(call->token, call->bytes);
    return;
  }
  kp_lock_ledger();
  if (own->count == 0) {
    end_plain_call(own, call, false);
  } else if (!call->succeeded) {
    end_failed_call(own, call);
  } else if (call->form != KP_FORM_BLOCKING) {
    end_posting_call(own, call);
  } else if (call->role == KP_ROLE_LOOSE_COLLECTIVE || call->role == KP_ROLE_TIGHT_COLLECTIVE) {
    end_blocking_collective(own, call);
  } else if (is_poll(call) && call->done == 0) {
    end_plain_call(own, call, true);
  } else if (!kp_is_given_requests(call)) {
    end_blocking_messages(own, call);
  } else if (call->role == KP_ROLE_START) {
    end_start(own, call);
  } else if (call->role >= KP_ROLE_CANCEL) {
    end_cancel_or_free(own, call);
  } else {
    end_completion(own, call);
  }
  own->is_open = false;
  kp_unlock_ledger();
}
