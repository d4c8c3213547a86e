#include "libkpmpi/modules/samples/gaps.h"

#include "formats/base/hash.h"
#include "libkpmpi/base/caller_state.h"
#include "libkpmpi/base/map.h"
#include "libkpmpi/base/pool.h"
#include "libkpmpi/modules/sites/backtrace.h"
#include "libkpmpi/modules/sites/tables.h"
#include "libkpmpi/record/call_sites.h"
#include "libkpmpi/record/pause.h"
#include "libkpmpi/record/thread.h"

enum { MAX_GAPS = 2048 };

typedef struct {
  const kp_node *node;
  uint32_t from;
  uint32_t to;
  _Atomic uint64_t ns;
} gap;

/* Where the main thread stands. */
typedef struct {
  const kp_node *node;
  const kp_node *previous; /* the child of the node's open call that ended last, or NULL */
  uint64_t since;          /* the start of that, or else of the node's call */
} position;

/* Only the looking thread leaves NONE and the last two, and only the hook leaves ENDING. */
typedef enum { NONE, OPEN, ENDING, ENDED, MISSED } gap_state;

static const kp_module *own_module;
static kp_sample_tables tables;
static kp_pool gaps;
static kp_map gaps_by_hash;
static _Atomic gap_state state;
static gap current;

static void keep_current(void) {
  uint64_t hash = kp_hash_mix((uint64_t)current.from << 32 | current.to, current.node->id);
  gap *found = kp_map_next(&gaps_by_hash, hash, &(uint64_t){hash});
  if (!found && kp_pool_count(&gaps) < MAX_GAPS && kp_map_reserve(&gaps_by_hash) &&
      (found = kp_pool_next(&gaps, sizeof *found))) {
    found->node = current.node;
    found->from = current.from;
    found->to = current.to;
    kp_map_insert(&gaps_by_hash, hash, found);
    kp_pool_publish(&gaps);
  }
  if (found) {
    KP_ADD(found->ns, KP_LOAD(current.ns));
  }
}

/* The main thread changes `guess` as this reads it, which is why each look is confirmed. */
__attribute__((no_sanitize("thread"))) static position main_position(void) {
  const kp_node *node = atomic_load(&kp_main_state.top);
  kp_node **guess = *(kp_node * *const volatile *)&node->guess;
  position at = {node, NULL, KP_LOAD(node->start)};
  if (guess != &node->first) {
    const kp_node *child = (const kp_node *)((char *)guess - offsetof(kp_node, next));
    if (KP_LOAD(child->start) >= at.since) {
      at = (position){node, child, KP_LOAD(child->start)};
    }
  }
  return at;
}

static bool leave_open_state(gap_state next) {
  gap_state expected = OPEN;
  bool has_left = atomic_compare_exchange_strong(&state, &expected, next);
  if (has_left) {
    kp_module_watch(own_module, false);
  }
  return has_left;
}

static void open_gap(uint64_t ns) {
  position at = main_position();
  if (at.node->kind > KP_KIND_REGION || kp_is_paused()) {
    return;
  }
  current.node = at.node;
  current.from = kp_call_stack_of(at.previous ? at.previous : at.node);
  current.to = 0;
  KP_STORE(current.ns, ns);
  kp_module_watch(own_module, true);
  atomic_store(&state, OPEN);
  position again = main_position();
  if (again.node != at.node || again.since != at.since) {
    leave_open_state(NONE);
  }
}

static void take_ended_gap(void) {
  gap_state now = atomic_load(&state);
  if (now == ENDED) {
    keep_current();
  }
  if (now == ENDED || now == MISSED) {
    atomic_store(&state, NONE);
  }
}

void kp_gaps_look(uint64_t ns) {
  take_ended_gap();
  gap_state now = atomic_load(&state);
  if (now == NONE) {
    open_gap(ns);
  } else if (now == OPEN && KP_LOAD(kp_main_state.top) == current.node && !kp_is_paused()) {
    KP_ADD(current.ns, ns);
  }
}

void kp_gaps_finish(void) {
  leave_open_state(ENDED);
  take_ended_gap();
}

KP_READS_FOREIGN_FRAMES void kp_gaps_event(const kp_event *event, void **thread_state) {
  (void)thread_state;
  if (event->thread != 0 || event->type > KP_EVENT_END || !leave_open_state(ENDING)) {
    return;
  }
  bool ends_gap =
      (event->type == KP_EVENT_BEGIN ? event->node->parent : event->node) == current.node;
  if (ends_gap && event->type == KP_EVENT_BEGIN) {
    current.to = kp_call_stack_of(event->node);
  } else if (ends_gap) {
    kp_caller_state caller = kp_caller_state_save();
    current.to = kp_backtrace_take(KP_REGISTERS_OF_CALLER(), NULL);
    kp_caller_state_restore(&caller);
  }
  atomic_store(&state, ends_gap ? ENDED : MISSED);
}

static void write_gaps(const kp_snapshot *snapshot) {
  for (uint32_t id = 0; id < kp_pool_count(&gaps); id++) {
    gap *at = kp_pool_at(&gaps, id, sizeof *at);
    if (kp_snapshot_row(snapshot, at->node, at->from, at->to)) {
      kp_snapshot_cell(snapshot, tables.gap_time, KP_LOAD(at->ns));
    }
  }
}

void kp_gaps_start(const kp_module *module) {
  own_module = module;
  tables = kp_declare_sample_table("gaps", write_gaps);
}
