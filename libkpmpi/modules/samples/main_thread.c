#include "libkpmpi/modules/samples/main_thread.h"

#include <stdio.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "formats/model/samples.h"
#include "libkpmpi/base/clock.h"
#include "libkpmpi/base/small_file.h"
#include "libkpmpi/modules/samples/rows.h"
#include "libkpmpi/modules/samples/stacks.h"
#include "libkpmpi/record/facts.h"
#include "libkpmpi/record/samples.h"

/* Shorter times off the CPU are saved up until they are worth a search for their node. */
#define LEAST_PLACED_NS (100 * UINT64_C(1000))

typedef enum { UNKNOWN, RUNNING, PREEMPTED, BLOCKED, ENDED } thread_state;

static pid_t thread_id;
static thread_state state;
static uint64_t state_since;
static uint64_t accounted_until;

static uint64_t run_since_sample; /* CPU time that no sample stands for yet */
static uint64_t sample_due;       /* when that reached a period; 0 before */
static uint64_t unplaced[KP_PART_COUNT];

static kp_sample_row *blocked_row; /* of the block that goes on, once its stack has been seen */
static uint64_t gap_before_look;   /* from the round before to the one that saw it */
static uint64_t short_blocks;      /* their time in this round */
static uint64_t urgent_until;
static uint64_t blocked_total;

static uint64_t core_wait_total; /* in the kernel's count, which began with the thread */
static uint64_t wake_up_delay;   /* what it has counted and the ring has not shown */

static uint64_t bytes_at_start[2];
static uint64_t bytes_counted[2];
static kp_sample_row *transferring[2]; /* the round's latest row that was reading, and writing */

static void read_own_file(const char *name, char *text, size_t size) {
  char path[64];
  snprintf(path, sizeof path, "/proc/self/task/%d/%s", thread_id, name);
  kp_read_small_file(path, text, size);
}

static void read_bytes(uint64_t bytes[2]) {
  char text[256];
  read_own_file("io", text, sizeof text);
  bytes[0] = kp_number_after(text, "rchar:");
  bytes[1] = kp_number_after(text, "wchar:");
}

static uint64_t read_core_wait(void) {
  char text[128];
  read_own_file("schedstat", text, sizeof text);
  return kp_number_after(text, " ");
}

pid_t kp_main_thread_start(void) {
  thread_id = (pid_t)syscall(SYS_gettid);
  read_bytes(bytes_at_start);
  return thread_id;
}

/* The kernel counts bytes by thread. Those that are new go to the call in which the thread was
 * found reading or writing, if there is one. */
static void count_bytes(void) {
  uint64_t now[2];
  read_bytes(now);
  for (int i = 0; i < 2; i++) {
    kp_sample_part part = i == 0 ? KP_PART_READ_BYTES : KP_PART_WRITTEN_BYTES;
    if (now[i] > bytes_at_start[i] + bytes_counted[i]) {
      uint64_t added = now[i] - bytes_at_start[i] - bytes_counted[i];
      kp_sample_row_add(transferring[i], part, added);
      bytes_counted[i] += added;
    }
    transferring[i] = NULL;
  }
}

/* 0 for a stack that is reading, 1 for one that is writing, and else -1. */
static int direction_of(const kp_unwound *stack) {
  const uintptr_t calls[][2] = {{(uintptr_t)read, (uintptr_t)write},
                                {(uintptr_t)pread, (uintptr_t)pwrite},
                                {(uintptr_t)readv, (uintptr_t)writev},
                                {(uintptr_t)fread, (uintptr_t)fwrite}};
  for (uint32_t i = 0; i < stack->count && stack->frames[i].binary->is_runtime; i++) {
    for (size_t call = 0; call < 2 * sizeof calls / sizeof *calls; call++) {
      if (stack->frames[i].function == calls[call / 2][call % 2]) {
        return (int)(call % 2);
      }
    }
  }
  return -1;
}

static const kp_node *node_at(const kp_round *round, uint64_t ns) {
  return kp_round_node(round, &kp_main_state, ns);
}

static kp_sample_row *row_without_stack(const kp_round *round, uint64_t ns) {
  const kp_node *node = node_at(round, ns);
  return node ? kp_sample_row_of(node, NULL) : NULL;
}

static kp_sample_row *row_of(const kp_round *round, uint64_t ns, const kp_node *node,
                             kp_unwound *stack) {
  int direction = direction_of(stack);
  kp_sample_row *row = node ? kp_sample_row_of(node, stack) : NULL;
  if (row && direction >= 0) {
    transferring[direction] = row;
  }
  if (row && row->stack) {
    KP_STORE(kp_latest_sample_stack, row->stack);
    KP_STORE(kp_latest_sample_ticks, kp_round_ticks(round, ns));
  }
  return row;
}

static void charge(const kp_round *round, kp_sample_row *row, kp_sample_part part, uint64_t at,
                   uint64_t ns) {
  if (!row || ns == 0) {
    return;
  }
  kp_sample_row_add(row, part, ns);
  blocked_total += part == KP_PART_BLOCKED ? ns : 0;
  if (kp_sample_observer) {
    kp_sample_observer(&(kp_sample){row->node, row->stack, kp_round_ticks(round, at), ns});
  }
}

static void charge_system(const kp_round *round, uint64_t at) {
  const kp_node *node = node_at(round, at);
  kp_sample_row *row = node ? kp_sample_row_of_system(node) : NULL;
  if (row) {
    charge(round, row, KP_PART_SYSTEM, at, round->period_ns);
    kp_sample_row_adopt(row, node, KP_PART_CORE_WAIT);
    for (int i = 0; i < 2; i++) {
      transferring[i] = transferring[i] ? transferring[i] : row;
    }
  }
}

/* A sample that does not come fell into the operating system, if that may not be sampled. */
static void pass_running_time(const kp_ring *ring, kp_round *round, uint64_t until) {
  uint64_t period = round->period_ns;
  while (accounted_until < until) {
    uint64_t goal = sample_due ? period + period / 2 : period;
    uint64_t step = goal - run_since_sample;
    step = step < until - accounted_until ? step : until - accounted_until;
    accounted_until += step;
    run_since_sample += step;
    if (run_since_sample == goal && !sample_due) {
      sample_due = accounted_until;
    } else if (run_since_sample == goal) {
      if (ring->sees_system || state == UNKNOWN) {
        round->lost_samples++;
        charge(round, row_without_stack(round, sample_due), KP_PART_USER, sample_due, period);
      } else {
        charge_system(round, sample_due);
      }
      run_since_sample -= period;
      sample_due = 0;
    }
  }
}

/* Time off the CPU lies in one node, since the thread does nothing. It waits in the row without a
 * stack until one is seen. */
static void place_unplaced(const kp_round *round, kp_sample_part part, uint64_t at) {
  if (unplaced[part] >= LEAST_PLACED_NS) {
    kp_sample_row *row = blocked_row ? blocked_row : row_without_stack(round, at);
    charge(round, row, part, at, unplaced[part]);
    unplaced[part] = 0;
  }
}

static void pass_time(const kp_ring *ring, kp_round *round, uint64_t until) {
  if (until <= accounted_until || state == ENDED) {
    return;
  }
  if (state == RUNNING || state == UNKNOWN) {
    pass_running_time(ring, round, until);
    return;
  }
  uint64_t span = until - accounted_until;
  unplaced[state == BLOCKED ? KP_PART_BLOCKED : KP_PART_CORE_WAIT] += span;
  core_wait_total += state == PREEMPTED ? span : 0;
  accounted_until = until;
}

/* Whether a block of this length could have fallen between two rounds. */
static bool is_short(const kp_round *round, uint64_t length) {
  return length <= round->longest_gap_ns + 10 * KP_MILLISECOND;
}

/* The ring shows a thread as blocked until it runs again, although it may have woken earlier. */
static void end_time_off_cpu(const kp_round *round, uint64_t now) {
  uint64_t length = now - state_since;
  uint64_t middle = now - (length < KP_MILLISECOND ? length : KP_MILLISECOND) / 2;
  if (state == BLOCKED) {
    uint64_t blocked = unplaced[KP_PART_BLOCKED];
    uint64_t delay = wake_up_delay < blocked ? wake_up_delay : blocked;
    wake_up_delay -= delay;
    core_wait_total += delay;
    unplaced[KP_PART_BLOCKED] -= delay;
    unplaced[KP_PART_WAKE_UP] += delay;
    place_unplaced(round, KP_PART_WAKE_UP, middle);
    place_unplaced(round, KP_PART_BLOCKED, middle);
    short_blocks += is_short(round, length) ? length : 0;
    /* The chance to see a block is its share of the time between two rounds. */
    if (blocked_row && length < gap_before_look + delay) {
      kp_sample_row_claim_blocks(blocked_row, gap_before_look + delay - length);
    }
  } else {
    place_unplaced(round, KP_PART_CORE_WAIT, middle);
  }
  blocked_row = NULL;
}

static void change_state(const kp_round *round, thread_state next, uint64_t now) {
  if (state == BLOCKED || state == PREEMPTED) {
    end_time_off_cpu(round, now);
  }
  state = next;
  state_since = now;
}

static void take_sample(const kp_ring *ring, kp_round *round, const kp_record *sample) {
  change_state(round, RUNNING, sample->ns);
  const kp_node *node = node_at(round, sample->ns);
  kp_sample_row *row = row_of(round, sample->ns, node, kp_stack_of_sample(ring, sample, node));
  kp_round_count(round, sample->ns, row != NULL);
  charge(round, row, sample->in_system ? KP_PART_SYSTEM : KP_PART_USER, sample->ns,
         run_since_sample);
  run_since_sample = sample_due = 0;
  if (row) {
    /* A thread loses its core at moments as arbitrary as those of the samples. */
    kp_sample_row_adopt(row, row->node, KP_PART_CORE_WAIT);
  }
}

static void take_record(const kp_ring *ring, kp_round *round, const kp_record *record) {
  static const thread_state after[] = {[KP_RECORD_PREEMPTED] = PREEMPTED,
                                       [KP_RECORD_BLOCKED] = BLOCKED,
                                       [KP_RECORD_RESUMED] = RUNNING,
                                       [KP_RECORD_ENDED] = ENDED};
  if (record->type == KP_RECORD_LOST) {
    change_state(round, UNKNOWN, accounted_until);
  } else if (state == RUNNING && record->type == KP_RECORD_RESUMED) {
    state = PREEMPTED; /* when the ring was opened */
  }
  pass_time(ring, round, record->ns);
  if (record->type == KP_RECORD_SAMPLE) {
    take_sample(ring, round, record);
  } else if (record->type >= KP_RECORD_PREEMPTED && record->type <= KP_RECORD_ENDED) {
    change_state(round, after[record->type], record->ns);
  }
}

static void look_at_block(const kp_ring *ring, const kp_round *round) {
  kp_unwound *stack = kp_stack_of_blocked_thread(thread_id);
  if (stack && kp_ring_end(ring) == kp_ring_begin(ring)) {
    blocked_row = row_of(round, round->now_ns, node_at(round, round->now_ns), stack);
    gap_before_look = round->last_gap_ns;
  }
}

/* The ring begins with no word of what the thread is doing. */
static void begin(const kp_round *round) {
  char text[256];
  read_own_file("syscall", text, sizeof text);
  accounted_until = state_since = round->now_ns;
  state = text[0] && text[0] != 'r' ? BLOCKED : RUNNING;
  core_wait_total = read_core_wait();
}

bool kp_main_thread_read(kp_ring *ring, kp_round *round) {
  if (!accounted_until) {
    begin(round);
  }
  short_blocks = 0;
  uint64_t end = kp_ring_end(ring);
  bool is_full = end - kp_ring_begin(ring) > ring->size - ring->size / 8;
  for (uint64_t at = kp_ring_begin(ring); at < end;) {
    kp_record record = kp_ring_read(ring, &at);
    if (record.ns > round->now_ns) {
      break;
    }
    take_record(ring, round, &record);
    kp_ring_release(ring, at);
  }
  /* A full ring reports its losses only with the next record. */
  if (!is_full) {
    pass_time(ring, round, round->now_ns);
  }
  if (state == BLOCKED && !blocked_row && !is_full) {
    look_at_block(ring, round);
  }
  if (state == BLOCKED && (blocked_row || !is_short(round, round->now_ns - state_since))) {
    place_unplaced(round, KP_PART_BLOCKED, round->now_ns);
    KP_STORE(kp_latest_sample_ticks, round->now_ticks);
  }
  if (short_blocks > round->longest_gap_ns / 50) {
    urgent_until = round->now_ns + KP_SECOND / 2;
    uint64_t counted = read_core_wait();
    wake_up_delay = counted > core_wait_total ? counted - core_wait_total : 0;
  }
  if (transferring[0] || transferring[1]) {
    count_bytes();
  }
  return round->now_ns < urgent_until;
}

void kp_main_thread_publish(void) {
  kp_sample_tables tables = kp_sample_tables_of(kp_declared_schema());
  count_bytes();
  kp_fact_set(tables.rank_blocked, blocked_total);
  kp_fact_set(tables.rank_read_bytes, bytes_counted[0]);
  kp_fact_set(tables.rank_written_bytes, bytes_counted[1]);
}
