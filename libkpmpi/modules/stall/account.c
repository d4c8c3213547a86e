#include "libkpmpi/modules/stall/account.h"

#include <sys/param.h>

#include "formats/model/stall_tables.h"
#include "libkpmpi/base/clock.h"
#include "libkpmpi/core/identity.h"
#include "libkpmpi/core/phase.h"
#include "libkpmpi/modules/mpi/ledger/ledger.h"
#include "libkpmpi/modules/stall/progress.h"
#include "libkpmpi/record/call_sites.h"
#include "libkpmpi/record/facts.h"
#include "libkpmpi/record/reading.h"
#include "libkpmpi/record/samples.h"
#include "libkpmpi/record/thread.h"
#include "libkpmpi/save/store.h"

/* The rows of all ranks must fit into one profile. */
enum { ROWS_OF_ALL_RANKS = KP_MAX_ROWS / 2, MOST_ROWS = 1024, TRIES_TO_CATCH_A_POLL = 200 };

static kp_stall_tables tables;
static atomic_bool is_open;

/* It is written under the lock that snapshots hold. */
static struct {
  uint64_t since_ns;
  const kp_node *place;
  uint32_t activity; /* these three are labels */
  uint32_t name;
  uint32_t stack;
  uint64_t usual_ns;
  uint64_t flags;
  kp_mpi_call_view call;
  uint32_t kind_names[KP_AWAITS_KINDS];
} account;

static uint32_t row_limit(void) { return MIN(ROWS_OF_ALL_RANKS / kp_self()->size, MOST_ROWS); }

/* A JSON report keeps 15 digits. */
static uint64_t short_id(uint64_t communicator) { return communicator & ((UINT64_C(1) << 48) - 1); }

static bool begin_row(const kp_snapshot *snapshot, const kp_node *node, uint32_t index) {
  bool is_final = kp_has_finished() || kp_fact(KP_RANK_STATE) == KP_STATE_COMPLETE;
  return is_open && !is_final && index < row_limit() &&
         kp_snapshot_row(snapshot, node, kp_self()->rank, index);
}

static void write_stalls(const kp_snapshot *snapshot) {
  if (!begin_row(snapshot, account.place, 0)) {
    return;
  }
  kp_snapshot_cell(snapshot, tables.time, kp_clock_ns(CLOCK_MONOTONIC) - account.since_ns);
  kp_snapshot_cell(snapshot, tables.activity, account.activity);
  kp_snapshot_cell(snapshot, tables.name, account.name);
  kp_snapshot_cell(snapshot, tables.stack, account.stack);
  kp_snapshot_cell(snapshot, tables.usual_time, account.usual_ns);
  kp_snapshot_cell(snapshot, tables.flags, account.flags);
}

static kp_awaited_kind kind_of(const kp_mpi_operation *operation) {
  switch (operation->kind) {
  case KP_MPI_SEND:
    return KP_AWAITS_SEND;
  case KP_MPI_RECEIVE:
    return KP_AWAITS_RECEIVE;
  case KP_MPI_PROBE:
    return KP_AWAITS_PROBE;
  case KP_MPI_COLLECTIVE:
    return KP_AWAITS_COLLECTIVE;
  default:
    return KP_AWAITS_UNKNOWN;
  }
}

static void write_operations(const kp_snapshot *snapshot) {
  for (uint32_t i = 0; i < account.call.count && begin_row(snapshot, NULL, i); i++) {
    const kp_mpi_operation *operation = &account.call.operations[i];
    kp_snapshot_cell(snapshot, tables.operation_kind, account.kind_names[kind_of(operation)]);
    kp_snapshot_cell(snapshot, tables.operation_communicator, short_id(operation->communicator));
    if (operation->kind == KP_MPI_COLLECTIVE) {
      kp_snapshot_cell(snapshot, tables.operation_number, operation->number);
    } else {
      kp_snapshot_cell(snapshot, tables.operation_peer, operation->peer);
      kp_snapshot_cell(snapshot, tables.operation_tag, operation->tag);
    }
    kp_snapshot_cell(snapshot, tables.operation_stack, operation->stack);
  }
}

static bool is_awaited(uint64_t communicator) {
  for (uint32_t i = 0; i < account.call.count; i++) {
    if (account.call.operations[i].communicator == communicator) {
      return true;
    }
  }
  return false;
}

/* Writes the collective that is `age` before the latest, of the communicators that the rank waits
 * on or of the others. Returns the index of the next row. */
static uint32_t write_collectives_of_age(const kp_snapshot *snapshot, uint32_t index, uint64_t age,
                                         bool awaited) {
  kp_mpi_communicator_view view;
  for (uint32_t i = 0; is_open && kp_mpi_communicator_at(i, &view); i++) {
    bool has_one = age == 0 || age < view.collectives;
    if (view.size == 0 || !has_one || is_awaited(view.id) != awaited ||
        !begin_row(snapshot, NULL, index)) {
      continue;
    }
    uint64_t number = view.collectives - age;
    const kp_mpi_collective *collective = &view.recent[number % KP_MPI_RECENT_COLLECTIVES];
    kp_snapshot_cell(snapshot, tables.collective_communicator, short_id(view.id));
    kp_snapshot_cell(snapshot, tables.collective_size, view.size);
    kp_snapshot_cell(snapshot, tables.collective_number, number);
    if (number > 0 && collective->node) {
      kp_snapshot_cell(snapshot, tables.collective_name, collective->node->label->id);
      kp_snapshot_cell(snapshot, tables.collective_stack, collective->stack);
    }
    index++;
  }
  return index;
}

/* What matters most comes first, in case there is no room for the rest. */
static void write_collectives(const kp_snapshot *snapshot) {
  uint32_t index = 0;
  for (uint64_t age = 0; age < KP_MPI_RECENT_COLLECTIVES; age++) {
    index = write_collectives_of_age(snapshot, index, age, true);
    index = write_collectives_of_age(snapshot, index, age, false);
  }
}

static void write_channels(const kp_snapshot *snapshot) {
  kp_mpi_channel_view view;
  for (uint32_t i = 0; is_open && kp_mpi_channel_at(i, &view) && begin_row(snapshot, NULL, i);
       i++) {
    kp_snapshot_cell(snapshot, tables.channel_communicator, short_id(view.communicator));
    kp_snapshot_cell(snapshot, tables.channel_peer, view.peer);
    kp_snapshot_cell(snapshot, tables.channel_tag, view.tag);
    kp_snapshot_cell(snapshot, tables.channel_sends, view.sends);
    kp_snapshot_cell(snapshot, tables.channel_receives, view.receives);
    kp_snapshot_cell(snapshot, tables.channel_stack, view.send_stack);
  }
}

static uint32_t label_of(const char *text) {
  const kp_label *label = kp_label_own(text);
  return label ? label->id : 0;
}

static void declare_tables(void) {
#define DECLARE_TABLE(member, title, ...)                                                          \
  tables.member = kp_declare_table(                                                                \
      &(kp_table_info){.name = title, .label = "rank", .label_is_number = true, __VA_ARGS__},      \
      write_##member);
#define DECLARE_METRIC(member, owner, title, measure, combination)                                 \
  tables.member = kp_declare_metric(&(kp_metric_info){.table = tables.owner,                       \
                                                      .name = (title),                             \
                                                      .unit = KP_UNIT_##measure,                   \
                                                      .rule = KP_RULE_##combination,               \
                                                      .detail = true});
  KP_STALL_TABLES(DECLARE_TABLE)
  KP_STALL_METRICS(DECLARE_METRIC)
  for (int kind = 0; kind < KP_AWAITS_KINDS; kind++) {
    account.kind_names[kind] = label_of(kp_awaited_kind_names[kind]);
  }
}

static const kp_node *top_of(const kp_thread *thread) { return atomic_load(&thread->top); }

static bool is_in_call(const kp_thread *thread) {
  kp_kind kind = top_of(thread)->kind;
  return kind != KP_KIND_ROOT && kind != KP_KIND_REGION;
}

/* The first thread that is inside an MPI call, a kernel, a copy or a fence; else the main one. */
static const kp_thread *choose_thread(void) {
  const kp_thread *chosen = NULL;
  for (uint32_t number = 0; number < kp_thread_count(); number++) {
    const kp_thread *thread = kp_thread_at(number);
    if (is_in_call(thread) && chosen) {
      account.flags |= KP_STALL_OTHER_THREADS;
    } else if (is_in_call(thread)) {
      chosen = thread;
    }
  }
  return chosen ? chosen : kp_thread_at(0);
}

static bool same_operations(const kp_mpi_call_view *a, const kp_mpi_call_view *b) {
  return a->node == b->node && a->count == b->count &&
         memcmp(a->operations, b->operations, a->count * sizeof *a->operations) == 0;
}

/* The thread goes on polling meanwhile, so a copy counts only if the next one is the same. */
static bool catch_poll(const kp_thread *thread) {
  static kp_mpi_call_view again;
  kp_mpi_call_view *call = &account.call;
  for (int tries = 0; tries < TRIES_TO_CATCH_A_POLL; tries++) {
    if (!kp_mpi_latest_call(thread->number, call) || !call->node || !kp_is_poll(call->node)) {
      return false;
    }
    if (call->count > 0 && kp_mpi_latest_call(thread->number, &again) &&
        same_operations(call, &again)) {
      return true;
    }
    kp_nap(KP_MILLISECOND / 20);
  }
  call->count = 0;
  return true;
}

static void note_call(const kp_node *node, uint32_t stack) {
  account.name = node->label->id;
  account.stack = stack;
}

static void note_mpi_call(void) {
  const kp_mpi_call_view *call = &account.call;
  account.place = call->node;
  note_call(call->node, call->stack);
  if (!call->needs_all) {
    account.flags |= KP_STALL_NEEDS_ANY;
  }
  if (call->is_cut || call->count > row_limit()) {
    account.flags |= KP_STALL_LACKS_OPERATIONS;
  }
}

static const kp_node *last_launch(void) {
  const kp_node *last = NULL;
  for (uint32_t id = 1; id < kp_node_count(); id++) {
    const kp_node *node = kp_node_at(id);
    if (kp_kind_is_kernel(node->kind) && KP_LOAD(node->flags) & KP_NODE_ASYNC &&
        (!last || KP_LOAD(node->start) > KP_LOAD(last->start))) {
      last = node;
    }
  }
  return last;
}

/* A kernel may hold fences and other kernels. */
static const kp_node *enclosing_kernel(const kp_node *node) {
  while (node && !kp_kind_is_kernel(node->kind)) {
    node = node->parent;
  }
  return node;
}

static void note_kernel(const kp_node *kernel) {
  note_call(kernel, kp_call_stack_of(kernel));
  kp_reading reading = kp_node_read(kernel);
  if (reading.calls > 1 && reading.open != UINT64_MAX) {
    uint64_t usual_ticks = (reading.ticks - reading.open) / (reading.calls - 1);
    account.usual_ns = kp_ticks_to_ns(usual_ticks, kp_clock_rate(kp_clock_now()));
  }
}

static kp_stall_activity note_activity(const kp_thread *thread, bool is_polling) {
  const kp_node *top = account.place = top_of(thread);
  if (is_polling && catch_poll(thread)) {
    note_mpi_call();
    return KP_STALL_POLLING;
  }
  if (top->kind == KP_KIND_MPI) {
    if (!kp_mpi_latest_call(thread->number, &account.call) || account.call.node != top) {
      account.call = (kp_mpi_call_view){.node = top, .stack = kp_call_stack_of(top)};
    }
    note_mpi_call();
    return KP_STALL_MPI_CALL;
  }
  account.call.count = 0;
  if (enclosing_kernel(top)) {
    note_kernel(enclosing_kernel(top));
    return KP_STALL_KERNEL;
  }
  const kp_node *launch = is_in_call(thread) ? last_launch() : NULL;
  if (launch) {
    note_call(launch, kp_call_stack_of(launch));
    return KP_STALL_DEVICE;
  }
  if (is_in_call(thread)) {
    note_kernel(top);
    return KP_STALL_KERNEL;
  }
  uint64_t sampled = kp_latest_sample_ticks;
  uint64_t age_ns = kp_ticks_to_ns(kp_ticks() - sampled, kp_clock_rate(kp_clock_now()));
  if (sampled && age_ns < kp_clock_ns(CLOCK_MONOTONIC) - account.since_ns) {
    account.stack = kp_latest_sample_stack;
  }
  return kp_mpi_is_finalizing() ? KP_STALL_FINALIZING : KP_STALL_HOST_CODE;
}

const kp_node *kp_account_open(uint64_t stalled_ns, bool is_polling) {
  static bool is_declared;
  if (!kp_store_enter(-1)) {
    return kp_node_at(KP_ROOT);
  }
  if (!is_declared) {
    declare_tables();
    is_declared = true;
  }
  account.since_ns = kp_clock_ns(CLOCK_MONOTONIC) - stalled_ns;
  account.name = account.stack = 0;
  account.usual_ns = account.flags = 0;
  account.activity = label_of(kp_stall_activity_names[note_activity(choose_thread(), is_polling)]);
  kp_mpi_channel_view channel;
  if (kp_mpi_channels_are_cut() || kp_mpi_channel_at(row_limit(), &channel)) {
    account.flags |= KP_STALL_LACKS_CHANNELS;
  }
  is_open = true;
  kp_store_leave(true);
  return account.place;
}

void kp_account_close(void) { is_open = false; }
