#include "libkpmpi/modules/mpi/ledger/calls.h"

#include "libkpmpi/base/pages.h"
#include "libkpmpi/modules/mpi/ledger/intervals.h"
#include "libkpmpi/modules/mpi/ledger/operations.h"
#include "libkpmpi/record/call_sites.h"
#include "libkpmpi/record/recorder.h"
#include "libkpmpi/record/stack.h"
#include "libkpmpi/record/timer.h"

enum { MAX_THREADS = 1024, FIRST_CAPACITY = 32 };

/* What a call has done with one of its operations. */
enum { BEGUN = 1, COMPLETED = 2, ENDS_MEETING = 4 };

/* Room for the operations of one call. Another thread may be reading it, so it is never freed. */
typedef struct {
  uint32_t capacity;
  uint8_t *steps;
  char *statuses;
  kp_pending operations[];
} workspace;

/* A thread's open or latest call. Its operations are copies, since another thread may be given a
 * request's handle as soon as MPI has completed it. */
typedef struct {
  kp_node *node; /* NULL for a call that is no node */
  uint32_t stack;
  uint32_t count;
  bool is_open;
  bool needs_all;
  workspace *room;
} thread_call;

static thread_call thread_calls[MAX_THREADS];
static uintptr_t null_request;
static _Atomic uint64_t completed_operations;
static uint64_t completing_calls;
static atomic_bool is_finalizing;

/* The application's own locks order the calls, unless it has MPI_THREAD_MULTIPLE. */
static _Atomic enum { NOT_ASKED, UNLOCKED, LOCKED } locking;
static kp_lock lock;

static void take_lock(void) {
  if (__builtin_expect(KP_LOAD(locking) == UNLOCKED, 1)) {
    return;
  }
  if (KP_LOAD(locking) == NOT_ASKED) {
    locking = kp_mpi.is_threaded() ? LOCKED : UNLOCKED;
  }
  kp_lock_take(&lock);
}

static void drop_lock(void) { kp_lock_drop(&lock); }

void kp_ledger_start(const kp_mpi_objects *objects) {
  kp_mpi = *objects;
  null_request = kp_mpi.null_request();
}

__attribute__((noinline)) static bool grow(thread_call *own, uint32_t count) {
  size_t capacity = FIRST_CAPACITY;
  while (capacity < count) {
    capacity *= 2;
  }
  size_t each = sizeof(kp_pending) + kp_mpi.status_size + 1;
  workspace *room = kp_pages_take(sizeof *room + capacity * each);
  if (room) {
    room->capacity = (uint32_t)capacity;
    room->statuses = (char *)(room->operations + capacity);
    room->steps = (uint8_t *)room->statuses + capacity * kp_mpi.status_size;
    own->room = room;
  }
  return room != NULL;
}

static uintptr_t request_at(const kp_mpi_call *call, uint32_t index) {
  if (kp_mpi.request_size == sizeof(uint32_t)) {
    return ((const uint32_t *)call->requests)[index];
  }
  return ((const uintptr_t *)call->requests)[index];
}

static bool is_given_requests(const kp_mpi_call *call) { return call->role >= KP_ROLE_START; }

static void plan(thread_call *own, const kp_mpi_call *call, kp_mpi_operation_kind kind,
                 kp_communicator *communicator, int32_t peer, int32_t tag) {
  kp_pending *operation = &own->room->operations[own->count];
  kp_operation_plan(operation, kind, communicator, peer, tag);
  own->room->steps[own->count++] = 0;
  if (call->form != KP_FORM_PERSISTENT) {
    kp_operation_begin(operation, own->node, own->stack);
  }
}

static void plan_own_operations(thread_call *own, const kp_mpi_call *call) {
  kp_communicator *communicator = kp_communicator_of(call->communicator);
  if (call->role >= KP_ROLE_LOOSE_COLLECTIVE) {
    plan(own, call, KP_MPI_COLLECTIVE, communicator, call->to, 0);
    return;
  }
  if (call->role == KP_ROLE_SEND || call->role == KP_ROLE_EXCHANGE) {
    plan(own, call, KP_MPI_SEND, communicator, call->to, call->send_tag);
  }
  if (call->role != KP_ROLE_SEND) {
    plan(own, call, call->role >= KP_ROLE_PROBE ? KP_MPI_PROBE : KP_MPI_RECEIVE, communicator,
         call->from, call->receive_tag);
  }
}

static void copy_requests(thread_call *own, const kp_mpi_call *call, uint32_t count) {
  for (uint32_t i = 0; i < count; i++) {
    uintptr_t request = request_at(call, i);
    const kp_pending *known = request == null_request ? NULL : kp_request_find(request);
    kp_pending *operation = &own->room->operations[i];
    own->room->steps[i] = 0;
    if (known) {
      *operation = *known;
    } else {
      kp_operation_plan(operation, KP_MPI_UNKNOWN, NULL, 0, 0);
      operation->is_active = request != null_request;
    }
  }
  own->count = count;
}

void kp_ledger_begin(kp_mpi_call *call) {
  call->state = NULL;
  call->token = call->name ? kp_call_begin(KP_KIND_MPI, call->name) : 0;
  kp_thread *thread = kp_thread_fast();
  if (!thread) {
    thread = call->token ? kp_thread_known() : kp_stack_enter();
  }
  if (!thread || thread->number >= MAX_THREADS) {
    return;
  }
  thread_call *own = &thread_calls[thread->number];
  kp_node *top = KP_LOAD(thread->top);
  own->node = kp_token(top) == call->token ? top : NULL;
  own->stack = own->node ? kp_call_stack_of(top) : 0;
  own->count = 0;
  own->needs_all = call->role != KP_ROLE_COMPLETE_SOME;
  own->is_open = true;
  call->state = own;
  uint32_t count = 2;
  if (is_given_requests(call)) {
    count = call->request_count > 0 ? (uint32_t)call->request_count : 0;
  }
  if (call->role == KP_ROLE_NONE ||
      ((!own->room || count > own->room->capacity) && !grow(own, count))) {
    return;
  }
  if (!call->statuses) {
    call->statuses = own->room->statuses;
  }
  take_lock();
  if (is_given_requests(call)) {
    copy_requests(own, call, count);
  } else {
    plan_own_operations(own, call);
  }
  drop_lock();
}

/* The table's entry of which this is a copy, or NULL. */
static kp_pending *entry_of(const kp_pending *operation) {
  kp_pending *entry = operation->request ? kp_request_find(operation->request) : NULL;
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

static void complete(thread_call *own, uint32_t index, const void *status) {
  kp_pending *operation = &own->room->operations[index];
  if (operation->is_active) {
    KP_ADD(completed_operations, 1);
    kp_operation_complete(operation, status);
    own->room->steps[index] |= COMPLETED;
  }
}

/* Of the two operations of MPI_Isendrecv, the request stands for the receive. Libraries leave its
 * status empty. */
static void settle_own_operations(thread_call *own, const kp_mpi_call *call) {
  if (call->role == KP_ROLE_MATCH && call->done &&
      own->room->operations->seen.kind == KP_MPI_PROBE) {
    own->room->operations->seen.kind = KP_MPI_RECEIVE;
  } else if ((call->role == KP_ROLE_PROBE || call->role == KP_ROLE_MATCH) && !call->done) {
    return;
  }
  for (uint32_t i = 0; i < own->count; i++) {
    kp_pending *operation = &own->room->operations[i];
    bool is_send = operation->seen.kind == KP_MPI_SEND;
    operation->bytes = is_send ? call->sent_bytes : call->bytes - call->sent_bytes;
    if (call->form != KP_FORM_BLOCKING && i + 1 == own->count) {
      operation->request = request_at(call, 0);
      operation->is_persistent = call->form == KP_FORM_PERSISTENT;
      operation->gets_no_status = own->count == 2;
      const kp_pending *entry = kp_request_add(operation);
      operation->serial = entry ? entry->serial : 0;
    }
    if (operation->is_active) {
      own->room->steps[i] = BEGUN;
      kp_operation_announce(operation);
    }
    if (call->form == KP_FORM_BLOCKING) {
      complete(own, i, call->statuses);
    }
  }
  const kp_mpi_operation *first = &own->room->operations->seen;
  if (call->made && first->kind == KP_MPI_COLLECTIVE) {
    kp_communicator_made(call->made, first->communicator, first->number);
  }
}

static void complete_requests(thread_call *own, const kp_mpi_call *call) {
  for (int32_t i = 0; i < call->done; i++) {
    uint32_t index = (uint32_t)(call->indices ? call->indices[i] : i);
    if (index < own->count) {
      complete(own, index, (const char *)call->statuses + (size_t)i * kp_mpi.status_size);
      close_request(&own->room->operations[index], false);
    }
  }
}

static void start_requests(thread_call *own) {
  for (uint32_t i = 0; i < own->count; i++) {
    kp_pending *entry = entry_of(&own->room->operations[i]);
    if (entry) {
      entry->ticket = 0;
      kp_operation_begin(entry, own->node, own->stack);
      kp_operation_announce(entry);
      own->room->operations[i] = *entry;
      own->room->steps[i] = BEGUN;
    }
  }
}

static void settle_requests(thread_call *own, const kp_mpi_call *call) {
  kp_pending *first = own->room->operations;
  if (call->role == KP_ROLE_START) {
    start_requests(own);
  } else if (call->role == KP_ROLE_CANCEL && entry_of(first)) {
    entry_of(first)->is_cancelled = true;
  } else if (call->role == KP_ROLE_FREE) {
    if (first->is_active && first->seen.kind == KP_MPI_SEND) {
      kp_operation_tell(first, KP_ACTION_SEND_DONE);
    }
    close_request(first, true);
  } else {
    complete_requests(own, call);
  }
}

/* A call that fails may still have freed some of its requests. */
static void settle_failure(thread_call *own, const kp_mpi_call *call) {
  for (uint32_t i = 0; i < own->count; i++) {
    kp_pending *operation = &own->room->operations[i];
    if (!is_given_requests(call) && operation->seen.kind == KP_MPI_SEND) {
      kp_operation_undo(operation);
    } else if (is_given_requests(call) && request_at(call, i) != operation->request) {
      close_request(operation, true);
    }
  }
}

static kp_message_stream *stream_of(const kp_pending *operation) {
  if (!operation->peer || operation->peer->rank == KP_MPI_ANY) {
    return NULL;
  }
  return operation->seen.kind == KP_MPI_SEND ? &operation->peer->sent : &operation->peer->received;
}

/* Of the messages of one stream that a call completes, the first stands for all. A probe has done
 * the waiting for the receive that follows it. */
static bool ends_meeting(const kp_pending *operation) {
  kp_mpi_operation_kind kind = operation->seen.kind;
  if (kind == KP_MPI_COLLECTIVE) {
    return kp_has_communicator(operation) && !operation->communicator->group.is_inter;
  }
  kp_message_stream *stream = kind == KP_MPI_NOTHING ? NULL : stream_of(operation);
  if (!stream) {
    return false;
  }
  bool is_first = stream->last_call != completing_calls;
  stream->last_call = completing_calls;
  if (kind != KP_MPI_SEND) {
    is_first &= !operation->peer->has_probed;
    operation->peer->has_probed = kind == KP_MPI_PROBE;
  }
  return is_first;
}

static void meet(const kp_pending *operation, uint8_t steps, const kp_mpi_call *call,
                 const kp_meeting_call *ending) {
  if (operation->seen.kind == KP_MPI_COLLECTIVE) {
    kp_meet_in_collective(operation, call->role == KP_ROLE_TIGHT_COLLECTIVE, ending);
  } else if (operation->seen.kind != KP_MPI_SEND) {
    kp_meet_in_message(stream_of(operation), KP_MEETING_RECEIVE, operation->seen.number, ending);
  } else if (steps & BEGUN) {
    kp_meet_in_message(stream_of(operation), KP_MEETING_SEND, operation->seen.number, ending);
  } else if (operation->ticket) {
    kp_meeting_complete(operation->ticket, ending);
  }
}

/* A send that is left open has arrived for its receiver, although its own call comes later. */
static void meet_in_open_send(const kp_pending *operation) {
  uint64_t ticket =
      kp_meet_in_message(stream_of(operation), KP_MEETING_SEND, operation->seen.number, NULL);
  kp_pending *entry = ticket ? entry_of(operation) : NULL;
  if (entry) {
    entry->ticket = ticket;
  }
}

static void follow_meetings(thread_call *own, const kp_mpi_call *call) {
  const kp_pending *operations = own->room->operations;
  uint8_t *steps = own->room->steps;
  uint32_t sharers = 0;
  completing_calls++;
  for (uint32_t i = 0; i < own->count; i++) {
    if (steps[i] == BEGUN && operations[i].seen.kind == KP_MPI_SEND && stream_of(&operations[i])) {
      meet_in_open_send(&operations[i]);
    } else if ((steps[i] & COMPLETED) && ends_meeting(&operations[i])) {
      steps[i] |= ENDS_MEETING;
      sharers++;
    }
  }
  const kp_meeting_call *ending = sharers ? kp_intervals_call(own->stack, sharers) : NULL;
  for (uint32_t i = 0; ending && i < own->count; i++) {
    if (steps[i] & ENDS_MEETING) {
      meet(&operations[i], steps[i], call, ending);
    }
  }
}

static bool has_received(const thread_call *own, uint32_t index) {
  kp_mpi_operation_kind kind = own->room->operations[index].seen.kind;
  return (own->room->steps[index] & COMPLETED) && (kind == KP_MPI_RECEIVE || kind == KP_MPI_PROBE);
}

static void share_time_among_peers(const thread_call *own, uint64_t ticks) {
  uint32_t messages = 0;
  for (uint32_t i = 0; i < own->count; i++) {
    messages += has_received(own, i);
  }
  uint64_t each = messages > 1 ? ticks / messages : ticks;
  for (uint32_t i = 0; messages > 0 && i < own->count; i++) {
    if (has_received(own, i)) {
      own->room->operations[i].peer->received_ticks += each;
    }
  }
}

static bool is_poll(const kp_mpi_call *call) {
  return call->role == KP_ROLE_PROBE || call->role == KP_ROLE_MATCH ||
         (call->role >= KP_ROLE_COMPLETE_ALL && call->role <= KP_ROLE_INSPECT);
}

/* Ends the node. The growth of its total is the moment of the end, so no clock is read again. */
static void end_and_follow(thread_call *own, const kp_mpi_call *call) {
  kp_node *node = own->node;
  bool is_silent = node->silent;
  int64_t before = KP_LOAD(node->ticks);
  uint64_t start = KP_LOAD(node->start);
  kp_call_end(call->token, call->bytes);
  uint64_t end = (uint64_t)(KP_LOAD(node->ticks) - before);
  /* Another thread may have paused the recording meanwhile, or ended it. */
  is_silent |= before >= 0 || KP_LOAD(node->ticks) < 0 || end < start;
  bool is_main = own == thread_calls;
  if (is_main && is_silent) {
    kp_intervals_restart(kp_ticks());
  } else if (is_main) {
    kp_intervals_pass(node, start, end, is_poll(call) && call->done == 0);
  }
  if (own->count == 0 || is_silent) {
    return;
  }
  if (call->role < KP_ROLE_LOOSE_COLLECTIVE || is_given_requests(call)) {
    share_time_among_peers(own, end - start);
  }
  if (is_main) {
    follow_meetings(own, call);
  }
}

void kp_ledger_end(kp_mpi_call *call) {
  thread_call *own = call->state;
  if (!own) {
    kp_call_end(call->token, call->bytes);
    return;
  }
  take_lock();
  if (own->count > 0 && !call->succeeded) {
    settle_failure(own, call);
  } else if (own->count > 0 && is_given_requests(call)) {
    settle_requests(own, call);
  } else if (own->count > 0) {
    settle_own_operations(own, call);
  }
  if (own->node) {
    end_and_follow(own, call);
  } else {
    kp_call_end(call->token, call->bytes);
  }
  own->is_open = false;
  drop_lock();
}

void kp_ledger_note_finalizing(void) { is_finalizing = true; }

bool kp_mpi_is_finalizing(void) { return is_finalizing; }

uint64_t kp_mpi_completed_operations(void) { return KP_LOAD(completed_operations); }

__attribute__((no_sanitize("thread"))) bool kp_mpi_latest_call(uint32_t thread,
                                                               kp_mpi_call_view *call) {
  thread_call own = thread < MAX_THREADS ? thread_calls[thread] : (thread_call){0};
  *call = (kp_mpi_call_view){
      .node = own.node, .stack = own.stack, .is_open = own.is_open, .needs_all = own.needs_all};
  for (uint32_t i = 0; own.room && i < own.count && i < own.room->capacity; i++) {
    const kp_pending *operation = &own.room->operations[i];
    if (!operation->is_active || operation->seen.kind == KP_MPI_NOTHING) {
      continue;
    }
    if (call->count == KP_MPI_MAX_AWAITED) {
      call->is_cut = true;
      break;
    }
    call->operations[call->count++] = operation->seen;
  }
  return own.node != NULL;
}
