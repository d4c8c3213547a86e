#include "libkpmpi/save/snapshot.h"

#include "libkpmpi/core/identity.h"
#include "libkpmpi/core/phase.h"
#include "libkpmpi/record/facts.h"
#include "libkpmpi/record/memory.h"
#include "libkpmpi/record/own_cost.h"
#include "libkpmpi/record/process.h"
#include "libkpmpi/record/reading.h"
#include "libkpmpi/record/setup_time.h"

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
  for (const kp_node_metric *metric = kp_declared_node_metrics(); metric; metric = metric->next) {
    if (!metric->read && KP_LOAD(node->slots[metric->slot])) {
      return true;
    }
  }
  return !kp_node_is_base(node) && (node->copy.calls || node->copy.ticks);
}

/* Nodes that FILTER rejects, or that were seen only during a pause, are left out. */
static void choose_nodes(const kp_snapshot *shot, const kp_node *position) {
  for (uint32_t id = 0; id < shot->nodes; id++) {
    kp_node *node = kp_node_at(id);
    node->is_written = id == KP_ROOT || node == position || (node->selected && was_used(node));
    node->copy.calls_left_out = 0;
  }
  for (uint32_t id = 0; id < shot->groups; id++) {
    kp_node *node = kp_group_at(id)->node;
    node->is_written |= node->selected;
  }
  for (uint32_t id = shot->nodes; id-- > 1;) {
    kp_node *node = kp_node_at(id);
    node->parent->is_written |= node->is_written;
  }
}

/* What FILTER rejects was still recorded, and the time of that stays in the node that is kept. */
static void count_calls_left_out(const kp_snapshot *shot) {
  for (uint32_t id = shot->nodes; id-- > 1;) {
    const kp_node *node = kp_node_at(id);
    /* A thread's base holds none of the root's time, and a device's work passes no hook. */
    if (!node->is_written && node->thread && !kp_node_is_base(node)) {
      uint64_t calls =
          node->copy.calls + node->copy.calls_left_out + node->parent->copy.calls_left_out;
      node->parent->copy.calls_left_out = calls < UINT32_MAX ? (uint32_t)calls : UINT32_MAX;
    }
  }
}

/* Children before their parents, so that a parent holds all the time that its children show
 * although the threads go on recording. */
static void copy_times(const kp_snapshot *shot) {
  for (uint32_t id = shot->nodes; id-- > 0;) {
    kp_node *node = kp_node_at(id);
    kp_reading reading = kp_node_read(node);
    node->copy.calls = reading.calls;
    node->copy.open = reading.open;
    node->copy.ticks = reading.ticks;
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

static void write_times(const kp_snapshot *shot, const kp_node *node) {
  uint64_t calls = node->copy.calls;
  uint64_t shortest = KP_LOAD(node->shortest);
  uint64_t longest = kp_node_longest(node);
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

static void write_nodes(const kp_snapshot *shot) {
  uint32_t rows = 0;
  kp_write_table(shot->writer, KP_TABLE_NODES);
  for (uint32_t id = 0; id < shot->nodes; id++) {
    kp_node *node = kp_node_at(id);
    uint32_t parent = node->parent ? node->parent->copy.row : KP_ROOT;
    if (!node->is_written) {
      node->copy.row = parent;
      continue;
    }
    node->copy.row = rows++;
    uint64_t tool_ticks = kp_setup_ticks(node) + kp_ticks_of_calls(node->copy.calls_left_out);
    kp_write_row(shot->writer, (kp_key){parent, node->label->id, node->kind});
    write_times(shot, node);
    kp_snapshot_cell(shot, KP_NODE_SITE, KP_LOAD(node->site));
    kp_snapshot_cell(shot, KP_NODE_FLAGS, KP_LOAD(node->flags));
    kp_snapshot_cell(shot, KP_NODE_TOOL_OTHER, kp_ticks_to_ns(tool_ticks, shot->rate));
    for (const kp_node_metric *metric = kp_declared_node_metrics(); metric; metric = metric->next) {
      kp_snapshot_cell(shot, metric->number,
                       metric->read ? metric->read(metric, node, shot->rate)
                                    : KP_LOAD(node->slots[metric->slot]));
    }
  }
}

static void update_facts(const kp_snapshot *shot, kp_state state) {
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
  kp_snapshot shot = {.writer = writer, .now = moment.ticks, .rate = kp_clock_rate(moment)};
  /* In this order, so that whatever is counted refers only to what is counted after it. */
  shot.groups = kp_memory_copy_figures();
  shot.nodes = kp_node_count();
  shot.labels = kp_label_count();
  update_facts(&shot, state);
  if (state == KP_STATE_COMPLETE) {
    position = kp_node_at(KP_ROOT);
  }
  copy_times(&shot);
  choose_nodes(&shot, position);
  count_calls_left_out(&shot);
  for (uint32_t id = 1; id < shot.labels; id++) {
    kp_write_string(writer, kp_label_at(id)->text, kp_label_at(id)->length);
  }
  kp_write_schema(writer, kp_declared_schema());
  kp_facts_write_row(&shot, KP_TABLE_RUN, (kp_key){0});
  write_nodes(&shot);
  kp_key rank = {position->copy.row, kp_process_host_label(), kp_self()->rank};
  kp_facts_write_row(&shot, KP_TABLE_RANKS, rank);
  for (shot.table = 0; shot.table < kp_declared_schema()->table_count; shot.table++) {
    kp_table_writer write_rows = kp_declared_table_writer(shot.table);
    if (write_rows) {
      kp_write_table(writer, shot.table);
      write_rows(&shot);
    }
  }
}
