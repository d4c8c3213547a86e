/* After an MPI call: settles its operations while its node is still open, as the timeline needs,
 * then closes the node, and offers the meetings that ended in it. */
#include "libkpmpi/modules/mpi/ledger/call_end.h"

#include "libkpmpi/modules/mpi/ledger/intervals.h"
#include "libkpmpi/modules/mpi/ledger/operations.h"
#include "libkpmpi/modules/mpi/ledger/thread_call.h"
#include "libkpmpi/modules/mpi/waits/lost_core.h"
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
  kp_call_end(kp_token(node), call->bytes);
  uint64_t end = (uint64_t)(KP_LOAD(node->ticks) - before);
  /* Another thread may have paused the recording meanwhile, or ended it. */
  if (!is_silent && before < 0 && KP_LOAD(node->ticks) >= 0 && end >= start) {
    return (span){start, end};
  }
  if (own == kp_thread_calls) {
    uint64_t now = kp_ticks();
    kp_lost_core_between(kp_work_log.until, now);
    kp_intervals_restart(now);
    kp_work_log_skip(NULL, 0, now);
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
  if (KP_USUALLY(KP_LOAD(kp_main_state.top) == node && KP_LOAD(kp_main_state.slow_reasons) == 0)) {
    uint64_t now = kp_counter();
    KP_ADD(node->slots[KP_BYTES_SLOT], call->bytes);
    uint64_t ticks = kp_timer_close(&kp_main_state, node, now);
    taken.start = KP_LOAD(node->start);
    taken.end = taken.start + ticks;
  } else {
    taken = close_slowly(own, call);
    if (own != kp_thread_calls || taken.end == 0) {
      *ended = (kp_ended_call){.call.ticks = taken.end - taken.start};
      return false;
    }
  }
  uint64_t ticks = kp_intervals_pass(node, taken.start, taken.end, in_vain);
  *ended = (kp_ended_call){{node, own->stack, 1, ticks}, taken.end};
  return true;
}

__attribute__((noinline, flatten)) static void
end_plain_call(const kp_thread_call *own, const kp_mpi_call *call, bool in_vain) {
  kp_ended_call ended;
  close_node(own, call, in_vain, &ended);
}

/* The table's entry for one of the call's operations, or NULL if it has none. */
static kp_pending *entry_of(kp_pending *given) {
  if (!kp_ledger_is_shared()) {
    return given->request && given != &kp_no_operation ? given : NULL;
  }
  kp_pending *entry = kp_request_find(given->request);
  return entry && entry->serial == given->serial ? entry : NULL;
}

static bool is_told_apart(const kp_peer *peer) { return peer && peer->rank != KP_MPI_ANY; }

static bool is_followed_collective(const kp_pending *operation) {
  return operation->seen.kind == KP_MPI_COLLECTIVE && kp_has_communicator(operation) &&
         !operation->communicator->group.is_inter;
}

/* Of the messages of one stream that a call completes, the first stands for all. */
static bool is_first_of_call(kp_message_stream *stream) {
  bool is_first = stream->last_call != completing_calls;
  stream->last_call = completing_calls;
  return is_first;
}

/* What a call has completed so far. */
typedef struct {
  kp_completed *end; /* of the list in its room */
  uint32_t meetings;
  uint32_t receives;
} completions;

static completions begin_completions(const kp_thread_call *own) {
  completing_calls++;
  return (completions){.end = own->room->completed};
}

/* A send that was left open has met its receiver already, and has a ticket if that was kept. */
static void complete_send(const kp_pending *send, completions *tally) {
  if (KP_RARELY(kp_ledger_has_timeline) && send->request) {
    kp_operation_tell(send, KP_ACTION_SEND_DONE);
  }
  bool ends_meeting = is_told_apart(send->peer) && is_first_of_call(&send->peer->sent);
  tally->meetings += ends_meeting;
  if (KP_RARELY(send->ticket) || (KP_RARELY(!send->request) && ends_meeting)) {
    *tally->end++ = (kp_completed){send, KP_MPI_SEND, ends_meeting};
  }
}

/* A probe has done the waiting for the receive that follows it. */
static void complete_receive(kp_pending *receive, bool is_probe, const void *status,
                             completions *tally) {
  kp_operation_match(receive, status);
  kp_peer *peer = receive->peer;
  receive->seen.number = peer->received.messages + 1;
  if (!is_probe) {
    kp_count_received(peer, receive->bytes);
    kp_operation_tell(receive, KP_ACTION_RECEIVED);
  }
  bool ends_meeting = is_told_apart(peer) && is_first_of_call(&peer->received) && !peer->has_probed;
  peer->has_probed = is_probe;
  tally->receives++;
  tally->meetings += ends_meeting;
  *tally->end++ = (kp_completed){receive, KP_MPI_RECEIVE, ends_meeting};
}

static void complete(kp_pending *operation, const void *status, completions *tally) {
  KP_ADD(kp_completed_operations, 1);
  if (KP_RARELY(operation->is_cancelled) && status && kp_mpi.was_cancelled(status)) {
    kp_operation_tell(operation, KP_ACTION_CANCELLED);
    kp_operation_undo(operation);
  } else if (operation->seen.kind == KP_MPI_RECEIVE) {
    complete_receive(operation, false, status, tally);
  } else if (operation->seen.kind == KP_MPI_SEND) {
    complete_send(operation, tally);
  } else if (operation->seen.kind == KP_MPI_PROBE) {
    complete_receive(operation, true, status, tally);
  } else if (operation->seen.kind == KP_MPI_COLLECTIVE) {
    kp_operation_tell(operation, KP_ACTION_COLLECTIVE_DONE);
    if (is_followed_collective(operation)) {
      tally->meetings++;
      *tally->end++ = (kp_completed){operation, KP_MPI_COLLECTIVE, true};
    }
  }
}

/* Ends the meeting of a send or a collective. */
static void meet(const kp_completed *done, kp_ended_call ended) {
  const kp_pending *operation = done->operation;
  if (done->kind == KP_MPI_COLLECTIVE) {
    kp_meet_in_collective(operation->communicator, operation->seen.number, false, ended);
  } else if (operation->ticket) {
    kp_meeting_complete(operation->ticket, done->ends_meeting ? ended.call : (kp_meeting_call){0},
                        ended.end);
  } else {
    kp_meet_in_message(operation, true, ended, false);
  }
}

/* The receives of a call share its time equally. */
static void end_completing_call(const kp_thread_call *own, const kp_mpi_call *call,
                                completions tally) {
  kp_ended_call ended;
  bool is_followed = close_node(own, call, false, &ended);
  uint64_t each = tally.receives > 1 ? ended.call.ticks / tally.receives : ended.call.ticks;
  ended.call.sharers = tally.meetings;
  for (const kp_completed *done = own->room->completed; done < tally.end; done++) {
    const kp_pending *operation = done->operation;
    if (done->kind == KP_MPI_RECEIVE) {
      operation->peer->received_ticks += each;
      if (done->ends_meeting && is_followed) {
        kp_meet_in_message(operation, false, ended, false);
      }
    } else if (is_followed) {
      meet(done, ended);
    }
  }
}

static void end_collective(const kp_thread_call *own, kp_mpi_call *call) {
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

static void end_messages(const kp_thread_call *own, kp_mpi_call *call) {
  kp_pending *operations = own->room->operations;
  if (call->role >= KP_ROLE_PROBE && call->done == 0) {
    end_plain_call(own, call, true);
    return;
  }
  if (call->role == KP_ROLE_MATCH && operations->seen.kind == KP_MPI_PROBE) {
    operations->seen.kind = KP_MPI_RECEIVE;
  }
  completions tally = begin_completions(own);
  for (uint32_t i = 0; i < own->count; i++) {
    operations[i].bytes = call->sent_bytes;
    kp_operation_announce(&operations[i]);
    complete(&operations[i], call->statuses, &tally);
  }
  end_completing_call(own, call, tally);
}

/* A send that is left open has arrived for its receiver, although its own call comes later. A
 * receive is ready for its sender from now on. */
static void note_open(kp_pending *operation, bool is_send, kp_ended_call ended) {
  if (!is_send) {
    operation->posted = kp_work_clock(ended.end);
    operation->in_mpi_at_posting = kp_ticks_in_mpi();
  } else if (is_told_apart(operation->peer)) {
    operation->ticket = kp_meet_in_message(operation, true, ended, true);
  }
}

/* Makes the request of the call stand for its operation of that kind, and closes the node. An
 * exchange passes the send that it has `also` begun. */
static void post(const kp_thread_call *own, kp_mpi_call *call, kp_mpi_operation_kind kind,
                 bool is_persistent, kp_pending *also) {
  kp_pending *posted = kp_request_entry(call->made);
  /* Sends that are over at once can share one handle, of which only the last is seen to end. */
  if (KP_RARELY(kp_ledger_has_timeline) && posted->seen.kind == KP_MPI_SEND && posted->request &&
      !kp_ledger_is_shared()) {
    kp_operation_tell(posted, KP_ACTION_SEND_DONE);
  }
  if (is_persistent) {
    kp_operation_plan_for(posted, kind, call);
  } else {
    kp_operation_start(posted, kind, call, own->node, own->stack);
  }
  posted->bytes = also ? call->bytes - also->bytes : call->bytes;
  if (also) {
    posted->gets_no_status = true;
  }
  if (is_persistent) {
    posted->is_persistent = true;
    call->bytes = 0; /* they count at each start */
  } else {
    kp_operation_announce(posted);
  }
  kp_ended_call ended;
  if (close_node(own, call, false, &ended)) {
    note_open(also ? also : posted, also || kind == KP_MPI_SEND, ended);
  }
}

static void end_posted_send(const kp_thread_call *own, kp_mpi_call *call) {
  post(own, call, KP_MPI_SEND, false, NULL);
}

static void end_posted_receive(const kp_thread_call *own, kp_mpi_call *call) {
  post(own, call, KP_MPI_RECEIVE, false, NULL);
}

/* Of the two operations of MPI_Isendrecv, the request stands for the receive. Libraries leave its
 * status empty. */
static void end_other_posting(const kp_thread_call *own, kp_mpi_call *call) {
  kp_pending send = {0};
  bool is_exchange = call->role == KP_ROLE_EXCHANGE;
  if (is_exchange) {
    kp_operation_start(&send, KP_MPI_SEND, call, own->node, own->stack);
    send.bytes = call->sent_bytes;
    kp_operation_announce(&send);
  }
  kp_mpi_operation_kind kind = call->role == KP_ROLE_SEND ? KP_MPI_SEND : KP_MPI_RECEIVE;
  post(own, call, call->role >= KP_ROLE_LOOSE_COLLECTIVE ? KP_MPI_COLLECTIVE : kind,
       call->form == KP_FORM_PERSISTENT, is_exchange ? &send : NULL);
}

/* Closes the request of a persistent operation, or of a copy, and returns a copy to complete. The
 * entry of a persistent one has to stay as it was planned. */
__attribute__((noinline)) static kp_pending *close_apart(kp_pending *given, kp_pending *copy) {
  kp_pending *entry = entry_of(given);
  *copy = *given;
  if (entry && entry->is_persistent) {
    entry->is_active = false;
  } else if (entry) {
    kp_request_forget(entry);
  }
  return copy;
}

static void end_completion(const kp_thread_call *own, kp_mpi_call *call) {
  if (call->done == 0) {
    end_plain_call(own, call, true);
    return;
  }
  completions tally = begin_completions(own);
  const char *status = call->statuses;
  bool is_shared = kp_ledger_is_shared();
  for (int32_t i = 0; i < call->done; i++, status += kp_mpi.status_size) {
    uint32_t index = (uint32_t)(KP_RARELY(call->indices) ? call->indices[i] : i);
    if (KP_RARELY(index >= own->count || !own->room->given[index]->is_active)) {
      continue;
    }
    kp_pending *operation = own->room->given[index];
    if (KP_RARELY(operation->is_persistent) || KP_RARELY(is_shared)) {
      operation = close_apart(operation, &own->room->operations[index]);
    }
    complete(operation, status, &tally);
    kp_request_forget(operation);
  }
  end_completing_call(own, call, tally);
}

static void end_start(const kp_thread_call *own, kp_mpi_call *call) {
  kp_pending **given = own->room->given;
  for (uint32_t i = 0; i < own->count; i++) {
    kp_pending *entry = entry_of(given[i]);
    if (entry && entry->is_persistent) {
      entry->ticket = 0;
      kp_operation_begin(entry, own->node, own->stack);
      kp_operation_announce(entry);
      call->bytes += entry->bytes;
    }
  }
  kp_ended_call ended;
  bool is_followed = close_node(own, call, false, &ended);
  for (uint32_t i = 0; is_followed && i < own->count; i++) {
    kp_pending *entry = entry_of(given[i]);
    if (entry && entry->is_persistent) {
      note_open(entry, entry->seen.kind == KP_MPI_SEND, ended);
    }
  }
}

static void end_cancel_or_free(const kp_thread_call *own, kp_mpi_call *call) {
  kp_pending *entry = entry_of(own->room->given[0]);
  if (entry && call->role == KP_ROLE_CANCEL) {
    entry->is_cancelled = true;
  } else if (entry) {
    if (entry->is_active && entry->seen.kind == KP_MPI_SEND) {
      kp_operation_tell(entry, KP_ACTION_SEND_DONE);
    }
    kp_request_forget(entry);
  }
  end_plain_call(own, call, false);
}

/* A call that fails may still have freed some of its requests. */
static void end_failed_call(const kp_thread_call *own, const kp_mpi_call *call) {
  for (uint32_t i = 0; i < own->count; i++) {
    if (own->waits_for != KP_OWN_OPERATIONS) {
      kp_pending *entry = entry_of(own->room->given[i]);
      if (entry && kp_request_at(call, i) != entry->request) {
        kp_request_forget(entry);
      }
    } else if (own->room->operations[i].seen.kind == KP_MPI_SEND) {
      kp_operation_undo(&own->room->operations[i]);
    }
  }
  end_plain_call(own, call, false);
}

void kp_end_unfollowed_call(kp_mpi_call *call) { kp_call_end(call->token, call->bytes); }

void kp_end_plain_call(kp_mpi_call *call) {
  kp_thread_call *own = call->state;
  end_plain_call(own, call, false);
  own->is_open = false;
}

typedef void call_end(const kp_thread_call *own, kp_mpi_call *call);

__attribute__((noinline)) static void end_under_lock(kp_mpi_call *call, call_end *end) {
  kp_thread_call *own = call->state;
  kp_lock_ledger();
  if (call->succeeded) {
    end(own, call);
  } else {
    end_failed_call(own, call);
  }
  own->is_open = false;
  kp_unlock_ledger();
}

/* Defines kp_<end>. It is flattened, since calls between the steps would cost as much as the steps.
 */
#define DEFINE_END(end)                                                                            \
  __attribute__((flatten, hot, aligned(64))) void kp_##end(kp_mpi_call *call) {                    \
    kp_thread_call *own = call->state;                                                             \
    if (KP_RARELY(!call->succeeded) || kp_ledger_is_shared()) {                                    \
      end_under_lock(call, end);                                                                   \
    } else {                                                                                       \
      end(own, call);                                                                              \
      own->is_open = false;                                                                        \
    }                                                                                              \
  }

DEFINE_END(end_collective)
DEFINE_END(end_messages)
DEFINE_END(end_posted_send)
DEFINE_END(end_posted_receive)
DEFINE_END(end_other_posting)
DEFINE_END(end_start)
DEFINE_END(end_completion)
DEFINE_END(end_cancel_or_free)
