/* Before an MPI call: opens its node, and notes the operations that it begins or waits for. */
#include "libkpmpi/modules/mpi/ledger/calls.h"
#include "libkpmpi/modules/mpi/ledger/operations.h"
#include "libkpmpi/modules/mpi/ledger/thread_call.h"
#include "libkpmpi/record/call_sites.h"
#include "libkpmpi/record/stack.h"
#include "libkpmpi/record/timer.h"

/* By the id of a node: the constant that its label was last found to be equal to. Only the main
 * thread uses it. */
enum { KNOWN_NAMES = 256 };
static struct {
  const kp_node *node;
  const char *name;
} known_names[KNOWN_NAMES];

/* As kp_timer_child, but a name is a constant, and so needs comparing only once. */
static kp_node *child_of_main_thread(const char *name) {
  kp_node *parent = KP_LOAD(kp_main_state.top);
  kp_node *node = *parent->guess;
  if (__builtin_expect(node && known_names[node->id % KNOWN_NAMES].node == node &&
                           known_names[node->id % KNOWN_NAMES].name == name,
                       1)) {
    parent->guess = &node->next;
    return node;
  }
  node = kp_timer_find_child(&kp_main_state, parent, KP_KIND_MPI, name);
  if (node) {
    known_names[node->id % KNOWN_NAMES].node = node;
    known_names[node->id % KNOWN_NAMES].name = name;
  }
  return node;
}

/* Returns the thread's record, or NULL if the call is not followed. */
__attribute__((noinline)) static kp_thread_call *open_slowly(kp_mpi_call *call) {
  kp_thread *thread = kp_stack_enter();
  call->token = thread && call->name ? kp_stack_begin(thread, KP_KIND_MPI, call->name, 0, 0) : 0;
  if (!thread || thread->number >= KP_MAX_MPI_THREADS) {
    return NULL;
  }
  kp_thread_call *own = &kp_thread_calls[thread->number];
  kp_node *top = KP_LOAD(thread->top);
  own->node = kp_token(top) == call->token ? top : NULL;
  return own;
}

static kp_thread_call *open_node(kp_mpi_call *call) {
  kp_node *node =
      kp_thread_fast() == &kp_main_state && call->name ? child_of_main_thread(call->name) : NULL;
  if (!node) {
    return open_slowly(call);
  }
  kp_timer_open(&kp_main_state, node);
  call->token = kp_token(node);
  kp_thread_calls[0].node = node;
  return kp_thread_calls;
}

static void plan(const kp_thread_call *own, const kp_mpi_call *call, kp_pending *operation,
                 kp_mpi_operation_kind kind, kp_communicator *communicator) {
  bool receives = kind == KP_MPI_RECEIVE || kind == KP_MPI_PROBE;
  kp_operation_plan(operation, kind, communicator, receives ? call->from : call->to,
                    receives ? call->receive_tag : call->send_tag);
  if (call->form != KP_FORM_PERSISTENT) {
    kp_operation_begin(operation, own->node, own->stack);
  }
}

/* Returns how many they are. */
static uint32_t plan_own_operations(const kp_thread_call *own, const kp_mpi_call *call) {
  kp_communicator *communicator = kp_communicator_of(call->communicator);
  kp_pending *operations = own->room->operations;
  own->room->copies = 0;
  if (call->role >= KP_ROLE_LOOSE_COLLECTIVE) {
    plan(own, call, operations, KP_MPI_COLLECTIVE, communicator);
    return 1;
  }
  if (call->role >= KP_ROLE_PROBE) {
    plan(own, call, operations, KP_MPI_PROBE, communicator);
    return 1;
  }
  uint32_t count = 0;
  if (call->role != KP_ROLE_RECEIVE) {
    plan(own, call, &operations[count++], KP_MPI_SEND, communicator);
  }
  if (call->role != KP_ROLE_SEND) {
    plan(own, call, &operations[count++], KP_MPI_RECEIVE, communicator);
  }
  return count;
}

static void copy_requests(kp_workspace *room, const kp_mpi_call *call, uint32_t count) {
  uint32_t copies = room->version == kp_requests.version ? room->copies : 0;
  for (uint32_t i = 0; i < count; i++) {
    uintptr_t request = kp_request_at(call, i);
    kp_pending *operation = &room->operations[i];
    if (i < copies && operation->request == request) {
      continue;
    }
    const kp_pending *known = kp_request_find(request);
    if (known) {
      *operation = *known;
    } else {
      kp_operation_plan(operation, KP_MPI_UNKNOWN, NULL, 0, 0);
      operation->request = request;
      operation->is_active = request != kp_null_request;
    }
  }
  room->copies = count;
  room->version = kp_requests.version;
}

__attribute__((flatten)) void kp_ledger_begin(kp_mpi_call *call) {
  kp_thread_call *own = open_node(call);
  call->state = own;
  if (!own) {
    return;
  }
  own->stack = own->node ? kp_call_stack_of(own->node) : 0;
  own->count = 0;
  own->needs_all = call->role != KP_ROLE_COMPLETE_SOME;
  own->is_open = true;
  uint32_t count = 2;
  if (kp_is_given_requests(call)) {
    count = call->request_count > 0 ? (uint32_t)call->request_count : 0;
  }
  if (call->role == KP_ROLE_NONE ||
      ((!own->room || count > own->room->capacity) && !kp_workspace_grow(own, count))) {
    return;
  }
  if (!call->statuses) {
    call->statuses = own->room->statuses;
  }
  kp_lock_ledger();
  if (kp_is_given_requests(call)) {
    copy_requests(own->room, call, count);
    own->count = count;
  } else {
    own->count = plan_own_operations(own, call);
  }
  kp_unlock_ledger();
}
