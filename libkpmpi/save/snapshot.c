#include "libkpmpi/save/snapshot.h"

#include "libkpmpi/core/identity.h"
#include "libkpmpi/core/phase.h"
#include "libkpmpi/record/facts.h"
#include "libkpmpi/record/memory.h"
#include "libkpmpi/record/own_cost.h"
#include "libkpmpi/record/pause.h"
#include "libkpmpi/record/process.h"
#include "libkpmpi/record/sections.h"
#include "libkpmpi/record/setup_time.h"

/* Before rows are numbered, a node's `row` is LEFT_OUT, or KEPT plus the calls left out beneath it.
 */
enum { LEFT_OUT, KEPT };

typedef struct {
  kp_writer *writer;
  uint64_t now;
  uint64_t rate;
  uint32_t groups;
  uint32_t nodes;
  uint32_t labels;
} snapshot;

const kp_node *kp_snapshot_position(void) {
  const kp_thread *thread = kp_thread_known();
  if (!thread || KP_LOAD(thread->top) == thread->base) {
    thread = kp_thread_at(0);
  }
  const kp_node *node = atomic_load(&thread->top);
  while (node->parent && KP_LOAD(node->ended)) {
    node = node->parent;
  }
  return node;
}

static bool was_used(const kp_node *node) {
  bool is_base = node->thread && node->thread->base == node;
  return KP_LOAD(node->gpu_launches) || (!is_base && (node->copy.calls || node->copy.ticks));
}

/* Nodes that FILTER rejects, or that were seen only during a pause, get their parent's row. */
static void choose_nodes(const snapshot *shot, const kp_node *position) {
  for (uint32_t id = 0; id < shot->nodes; id++) {
    kp_node *node = kp_node_at(id);
    node->row = id == KP_ROOT || node == position || (node->selected && was_used(node));
  }
  for (uint32_t id = 0; id < shot->groups; id++) {
    kp_node *node = kp_group_at(id)->node;
    node->row |= node->selected;
  }
  for (uint32_t id = shot->nodes; id-- > 1;) {
    kp_node *node = kp_node_at(id);
    node->parent->row |= node->row;
  }
}

/* What FILTER rejects was still recorded, and the time of that stays in the node that is kept. */
static void count_calls_left_out(const snapshot *shot) {
  for (uint32_t id = shot->nodes; id-- > 1;) {
    const kp_node *node = kp_node_at(id);
    kp_node *parent = node->parent;
    /* A thread's base holds none of the root's time, and a device's work passes no hook. */
    if (node->row != LEFT_OUT || !node->thread || node == node->thread->base) {
      continue;
    }
    if (parent->row == LEFT_OUT) {
      parent->copy.calls += node->copy.calls;
    } else {
      uint64_t row = parent->row + node->copy.calls;
      parent->row = row < UINT32_MAX ? (uint32_t)row : UINT32_MAX;
    }
  }
}

/* The ticks of the open call so far. */
static uint64_t open_ticks(const kp_node *node, uint64_t start) {
  uint64_t end = kp_has_finished() ? kp_snapshot_moment().ticks : kp_ticks();
  uint64_t paused = kp_paused_ticks(end);
  for (const kp_node *at = node; at; at = at->parent) {
    uint64_t ended = KP_LOAD(at->ended);
    end = ended && ended < end ? ended : end;
  }
  uint64_t seen = node->parent ? KP_LOAD(node->thread->paused_seen) : paused;
  start += paused > seen ? paused - seen : 0;
  return end > start ? end - start : 0;
}

/* Children before their parents, so that a parent holds all the time that its children show
 * although the threads go on recording. */
static void copy_times(const snapshot *shot) {
  for (uint32_t id = shot->nodes; id-- > 0;) {
    kp_node *node = kp_node_at(id);
    int64_t word = 0;
    uint64_t start = 0;
    for (int tries = 0; tries == 0 || (tries < 8 && word != atomic_load(&node->ticks)); tries++) {
      word = atomic_load(&node->ticks);
      start = atomic_load(&node->start);
    }
    node->copy.calls = KP_LOAD(node->calls);
    node->copy.open = word < 0 ? open_ticks(node, start) : UINT64_MAX;
    node->copy.ticks = (uint64_t)word + (word < 0 ? start + node->copy.open : 0);
  }
}

static kp_u128 squares_to_ns(kp_u128 squares, uint64_t rate) {
  for (int i = 0; i < 2; i++) {
    kp_u128 high = 0;
    if (__builtin_mul_overflow(squares >> 48, (kp_u128)rate, &high)) {
      return KP_U128_MAX;
    }
    squares = kp_add_u128(high, (squares & ((UINT64_C(1) << 48) - 1)) * rate >> 48);
  }
  return squares;
}

static void write_times(const snapshot *shot, const kp_node *node) {
  uint64_t calls = node->copy.calls;
  uint64_t shortest = KP_LOAD(node->shortest);
  uint64_t longest = KP_LOAD(node->longest);
  kp_u128 squares = (kp_u128)KP_LOAD(node->squares[1]) << 64 | KP_LOAD(node->squares[0]);
  uint64_t ticks = node->copy.ticks;
  uint64_t open = node->copy.open;
  if (open != UINT64_MAX) {
    shortest = open < shortest ? open : shortest;
    longest = open > longest ? open : longest;
    squares += (kp_u128)open * open;
  }
  uint64_t time = kp_ticks_to_ns(ticks, shot->rate);
  kp_write_value(shot->writer, KP_NODE_CALLS, calls);
  kp_write_value(shot->writer, KP_NODE_TIME, time);
  if (shortest == UINT64_MAX || calls == 0) {
    return;
  }
  uint64_t shortest_ns = kp_ticks_to_ns(shortest, shot->rate);
  kp_write_value(shot->writer, KP_NODE_CALL_MIN, shortest_ns ? shortest_ns : 1);
  uint64_t longest_ns = kp_ticks_to_ns(longest, shot->rate);
  kp_write_value(shot->writer, KP_NODE_CALL_MAX, longest_ns ? longest_ns : 1);
  /* The squares about the mean are converted on their own. Rounding the total would otherwise show
   * as a deviation among calls that have none. */
  kp_u128 of_mean = (kp_u128)ticks * ticks / calls;
  kp_u128 about_mean = shortest < longest && squares > of_mean ? squares - of_mean : 0;
  kp_write_value(shot->writer, KP_NODE_CALL_SQUARES,
                 kp_add_u128((kp_u128)time * time / calls, squares_to_ns(about_mean, shot->rate)));
}

static uint32_t known_label(const snapshot *shot, uint32_t id) {
  return id < shot->labels ? id : 0;
}

static void write_nodes(const snapshot *shot) {
  uint32_t rows = 0;
  kp_write_table(shot->writer, KP_TABLE_NODES);
  for (uint32_t id = 0; id < shot->nodes; id++) {
    kp_node *node = kp_node_at(id);
    uint32_t parent = node->parent ? node->parent->row : KP_ROOT;
    if (node->row == LEFT_OUT) {
      node->row = parent;
      continue;
    }
    uint64_t tool_ticks = kp_setup_ticks(node) + kp_ticks_of_calls(node->row - KEPT);
    node->row = rows++;
    kp_write_row(shot->writer, (kp_key){parent, node->label->id, node->kind});
    write_times(shot, node);
    kp_write_value(shot->writer, KP_NODE_SITE, known_label(shot, KP_LOAD(node->site)));
    kp_write_value(shot->writer, KP_NODE_BYTES, KP_LOAD(node->bytes));
    kp_write_value(shot->writer, KP_NODE_FLAGS, KP_LOAD(node->flags));
    kp_write_value(shot->writer, KP_NODE_GPU_SELF, KP_LOAD(node->gpu_ns));
    kp_write_value(shot->writer, KP_NODE_GPU_LAUNCHES, KP_LOAD(node->gpu_launches));
    kp_write_value(shot->writer, KP_NODE_TOOL_OTHER, kp_ticks_to_ns(tool_ticks, shot->rate));
  }
}

static void write_groups(const snapshot *shot) {
  kp_writer *writer = shot->writer;
  kp_write_table(writer, KP_TABLE_ALLOCS);
  for (uint32_t id = 0; id < shot->groups; id++) {
    const kp_group *group = kp_group_at(id);
    const kp_group_figures *figures = &group->copy;
    kp_write_row(writer, (kp_key){group->node->row, group->label->id, group->space_name->id});
    kp_write_value(writer, KP_ALLOC_COUNT, figures->count);
    kp_write_value(writer, KP_ALLOC_BYTES, figures->bytes);
    kp_write_value(writer, KP_ALLOC_REACHED, figures->reached);
    kp_write_value(writer, KP_ALLOC_AT_PEAK_BYTES, figures->at_peak_bytes);
    kp_write_value(writer, KP_ALLOC_AT_PEAK_COUNT, figures->at_peak_count);
    kp_write_value(writer, KP_ALLOC_SITE, known_label(shot, KP_LOAD(group->site)));
    kp_write_value(writer, KP_ALLOC_LIVE_BYTES, figures->live_bytes);
    kp_write_value(writer, KP_ALLOC_LIVE_COUNT, figures->live_count);
  }
}

static void update_facts(const snapshot *shot, kp_state state) {
  static bool measured_at_end;
  /* Once the run has ended, every snapshot of it is the same. */
  if (!measured_at_end) {
    measured_at_end = kp_has_finished();
    kp_process_measure();
  }
  kp_publish_own_cost(shot->rate);
  kp_fact_set(KP_RANK_STATE, state);
  kp_fact_set(KP_RANK_THREADS, kp_thread_count());
  kp_fact_switch(KP_RUN_BEFORE_EXIT, !kp_has_finished());
}

void kp_snapshot_write(kp_writer *writer, kp_state state, const kp_node *position) {
  kp_moment moment = kp_snapshot_moment();
  snapshot shot = {.writer = writer, .now = moment.ticks, .rate = kp_clock_rate(moment)};
  /* In this order, so that whatever is counted refers only to what is counted after it. */
  shot.groups = kp_memory_copy_figures();
  shot.nodes = kp_node_count();
  shot.labels = kp_label_count();
  update_facts(&shot, state);
  position = state == KP_STATE_COMPLETE ? kp_node_at(KP_ROOT) : position;
  copy_times(&shot);
  choose_nodes(&shot, position);
  count_calls_left_out(&shot);
  for (uint32_t id = 1; id < shot.labels; id++) {
    kp_write_string(writer, kp_label_at(id)->text, kp_label_at(id)->length);
  }
  kp_facts_write_row(writer, KP_TABLE_RUN, (kp_key){0}, shot.labels);
  write_nodes(&shot);
  kp_key rank = {position->row, kp_process_host_label(), kp_self()->rank};
  kp_facts_write_row(writer, KP_TABLE_RANKS, rank, shot.labels);
  write_groups(&shot);
  kp_sections_write(writer, shot.now, shot.rate, shot.labels);
  kp_facts_write_tables(writer, shot.labels, shot.nodes);
}
