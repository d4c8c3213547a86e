#include "libkpmpi/modules/mpi/waits/meetings.h"

#include <sys/param.h>

#include "libkpmpi/base/clock.h"
#include "libkpmpi/core/identity.h"
#include "libkpmpi/core/launcher.h"
#include "libkpmpi/modules/mpi/waits/declared_tables.h"
#include "libkpmpi/modules/mpi/waits/host_samples.h"
#include "libkpmpi/modules/mpi/waits/work_log.h"

enum { KEPT = 256, FEWEST_KEPT = 64 };

/* The list of work has at most this many parts on average. It has fewer where the rank has worked
 * for little of the interval. */
enum { USUAL_PARTS = 10, SMALLEST_UNITS_IN_INTERVAL = 64 };

static const uint64_t HIGHEST_PRIORITY = UINT64_C(1) << 56;

/* Times are in ticks. */
typedef struct {
  uint32_t id;
  uint32_t size;
  uint64_t bytes;
  uint64_t priority;
  uint64_t period;
  uint64_t worked;
  uint64_t worked_since_posting;
  uint64_t work_clock_at_sending; /* of a send, as is the next */
  uint64_t worked_since_sending;
  uint64_t in_mpi_at_opening; /* of a message, as is the next */
  uint64_t in_mpi_at_end;
  uint64_t earlier_calls;
  uint64_t work_unit;
  uint64_t without_core;
  kp_mpi_moment since; /* its interval */
  uint64_t until;
  uint64_t entered_us; /* the call, by the host's clock; 0 in a job on several hosts */
  kp_meeting_call call;
  bool is_adrift;
  uint16_t last_met;
  uint32_t part_count;
  kp_work_part parts[KP_MAX_WORK_PARTS];
} meeting;

typedef struct {
  _Atomic uint32_t count;
  _Atomic uint32_t versions[KEPT]; /* odd while the meeting is being written */
  uint16_t heap[KEPT];             /* places in `meetings`, with the lowest priority on top */
  meeting meetings[KEPT];
  kp_host_stacks stacks[KEPT]; /* which the thread of the samples writes */
} sample;

_Atomic uint64_t kp_thresholds[KP_MEETING_KINDS];
static sample samples[KP_MEETING_KINDS];

/* The tables of one snapshot have to agree, so it works on a copy. */
static meeting copies[KP_MEETING_KINDS * KEPT];
static const kp_host_stacks *stacks_of_copies[KP_MEETING_KINDS * KEPT];
static uint32_t copy_count;

static uint64_t priority_at(const sample *kept, uint32_t position) {
  return kept->meetings[kept->heap[position]].priority;
}

static void swap(sample *kept, uint32_t a, uint32_t b) {
  uint16_t place = kept->heap[a];
  kept->heap[a] = kept->heap[b];
  kept->heap[b] = place;
}

static void sift_up(sample *kept, uint32_t position) {
  for (; position > 0 && priority_at(kept, position) < priority_at(kept, (position - 1) / 2);
       position = (position - 1) / 2) {
    swap(kept, position, (position - 1) / 2);
  }
}

static void sift_down(sample *kept, uint32_t count) {
  for (uint32_t position = 0, child = 1; child < count; position = child, child = 2 * child + 1) {
    if (child + 1 < count && priority_at(kept, child + 1) < priority_at(kept, child)) {
      child++;
    }
    if (priority_at(kept, position) <= priority_at(kept, child)) {
      return;
    }
    swap(kept, position, child);
  }
}

static void begin_writing(sample *kept, uint32_t place) {
  atomic_fetch_add_explicit(&kept->versions[place], 1, memory_order_acq_rel);
}

static uint32_t end_writing(sample *kept, uint32_t place) {
  return atomic_fetch_add_explicit(&kept->versions[place], 1, memory_order_release) + 1;
}

/* The ranks of one host share its real-time clock, also across containers. The count starts again
 * every 12 days, which keeps its sum over the ranks small. */
static uint64_t shared_microseconds_at(uint64_t ticks) {
  static int spans_hosts = -1;
  if (spans_hosts < 0) {
    spans_hosts = kp_launcher_spans_hosts();
  }
  if (spans_hosts) {
    return 0;
  }
  kp_moment now = kp_clock_now();
  uint64_t ago = kp_ticks_to_ns(now.ticks - MIN(ticks, now.ticks), kp_clock_rate(now));
  return (now.real_ns - ago) / 1000 % (UINT64_C(1) << 40);
}

/* Has the meeting's interval end at that tick, which is the end of the latest call. */
static void end_interval(meeting *kept, uint64_t until) {
  uint64_t interval = until - MIN(kept->since.ticks, until);
  uint64_t idle = KP_LOAD(kp_idle_ticks) - kept->since.idle_ticks;
  kept->until = until;
  kept->worked = interval - MIN(idle, interval);
  kept->without_core = kp_without_core_since(kept->since.work_mark);
  kept->earlier_calls = idle - MIN(kept->without_core + kept->call.ticks, idle);
  kept->work_unit = MAX(kept->worked / USUAL_PARTS, interval / SMALLEST_UNITS_IN_INTERVAL);
  kept->part_count = kp_work_since(kept->since.work_mark, kept->id, kept->work_unit, kept->parts);
}

static void fill(meeting *kept, const kp_meeting_offer *offer, uint64_t priority) {
  *kept = (meeting){.id = (uint32_t)offer->identity * KP_MEETING_TYPES + offer->type,
                    .size = offer->size,
                    .bytes = offer->bytes,
                    .last_met = offer->last_met,
                    .priority = priority,
                    .period = offer->period,
                    .worked_since_posting =
                        offer->posted ? kp_work_clock(offer->until) - offer->posted : 0,
                    .work_clock_at_sending = kp_work_clock(offer->until),
                    .in_mpi_at_opening = offer->in_mpi_at_opening,
                    .in_mpi_at_end = kp_ticks_in_mpi(),
                    .since = *offer->since,
                    .entered_us = shared_microseconds_at(offer->until - offer->call.ticks),
                    .call = offer->call,
                    .is_adrift = offer->is_adrift};
  end_interval(kept, offer->until);
}

/* The ranks of a large job have different messages, and merging would drop nearly all of them. */
static uint32_t room_for(kp_meeting_kind kind) {
  uint32_t share = 4 * KP_MAX_MERGED_MEETINGS / MAX(kp_self()->size, 1);
  return kind == KP_MESSAGES ? MIN(MAX(share, FEWEST_KEPT), KEPT) : KEPT;
}

uint64_t kp_meeting_keep(const kp_meeting_offer *offer) {
  kp_meeting_kind kind = kp_meeting_kind_of(offer->type);
  sample *kept = &samples[kind];
  kp_u128 exact = ((kp_u128)offer->period << 64) / MAX(offer->identity, 1);
  uint64_t priority = (uint64_t)MIN(exact, HIGHEST_PRIORITY);
  uint32_t count = KP_LOAD(kept->count);
  bool is_full = count >= room_for(kind);
  if (is_full) {
    KP_STORE(kp_thresholds[kind], MIN(priority, priority_at(kept, 0)));
    if (priority <= priority_at(kept, 0)) {
      return 0;
    }
  }
  uint32_t place = is_full ? kept->heap[0] : count;
  begin_writing(kept, place);
  fill(&kept->meetings[place], offer, priority);
  uint32_t version = end_writing(kept, place);
  if (is_full) {
    sift_down(kept, count);
  } else {
    kept->heap[count] = (uint16_t)place;
    sift_up(kept, count);
    atomic_store_explicit(&kept->count, count + 1, memory_order_release);
  }
  return (uint64_t)version << 32 | place;
}

/* Whether a send that began after all ranks had met was followed by work, and then by one call for
 * several messages. The receivers have most likely done the same. */
static bool overlapped_work(const meeting *send) {
  uint64_t in_mpi = send->in_mpi_at_end - send->in_mpi_at_opening;
  uint64_t in_other_calls = in_mpi - MIN(send->call.ticks, in_mpi);
  return !send->is_adrift && send->call.sharers > 1 &&
         send->worked_since_sending > MAX(send->work_unit, in_other_calls);
}

/* The interval of a send that overlapped work goes on to its last call, as that of a receive does,
 * so that the two ends' lists of work can be compared. */
static void complete(meeting *send, kp_meeting_call call, uint64_t until) {
  send->call = call;
  send->worked_since_sending = kp_work_clock(until) - send->work_clock_at_sending;
  send->in_mpi_at_end = kp_ticks_in_mpi();
  if (overlapped_work(send)) {
    end_interval(send, until);
    send->worked_since_posting = send->worked_since_sending;
    send->worked_since_sending = 0;
  }
}

void kp_meeting_complete(uint64_t ticket, kp_meeting_call call, uint64_t until) {
  sample *kept = &samples[KP_MESSAGES];
  uint32_t place = (uint32_t)ticket;
  if (KP_LOAD(kept->versions[place]) == ticket >> 32) {
    begin_writing(kept, place);
    complete(&kept->meetings[place], call, until);
    end_writing(kept, place);
  }
}

/* Samples come late, and are forgotten after a while. If the main thread replaces a meeting
 * meanwhile, its stacks are marked with another's interval, and are found anew. */
__attribute__((no_sanitize("thread"))) void kp_meetings_take_sample(const kp_sample *taken) {
  if (!kp_host_samples_add(taken)) {
    return;
  }
  for (sample *kept = samples; kept < samples + KP_MEETING_KINDS; kept++) {
    for (uint32_t place = 0, count = kept->count; place < count; place++) {
      uint64_t since = kept->meetings[place].since.ticks;
      uint64_t until = kept->meetings[place].until;
      if (until < taken->ticks && !kp_host_stacks_are_of(&kept->stacks[place], since, until)) {
        kept->stacks[place] = kp_host_stacks_between(since, until);
      }
    }
  }
}

/* A meeting that the main thread is writing meanwhile is left out. */
__attribute__((no_sanitize("thread"))) static void copy_sample(const sample *kept) {
  uint32_t count = atomic_load_explicit(&kept->count, memory_order_acquire);
  for (uint32_t place = 0; place < count; place++) {
    uint32_t version = atomic_load(&kept->versions[place]);
    copies[copy_count] = kept->meetings[place];
    atomic_signal_fence(memory_order_seq_cst);
    if (version % 2 == 0 && version == atomic_load(&kept->versions[place])) {
      stacks_of_copies[copy_count++] = &kept->stacks[place];
    }
  }
}

/* When the rank would have come with a core of its own. */
static uint64_t arrival_of(const meeting *kept) {
  return kept->period - MIN(kept->call.ticks + kept->without_core, kept->period);
}

/* The rank with the longest time before the call is the last to come. In a tight collective whose
 * intervals did not begin together, the shortest call shows it instead; in a loose one, many calls
 * are short. */
static uint64_t late_cell(const kp_snapshot *snapshot, const meeting *kept, uint64_t time) {
  if (kp_meeting_type_of(kept->id) != KP_MEETING_TIGHT || !kept->is_adrift) {
    uint64_t arrival = kp_ticks_to_ns(arrival_of(kept), snapshot->rate);
    return kp_late_cell_by_lateness(arrival, kp_self()->rank, time);
  }
  return kp_late_cell(kp_ticks_to_ns(kept->call.ticks, snapshot->rate), kp_self()->rank, time);
}

/* At least 1, since the smallest of several cells passes over those that are 0. */
static void write_time(const kp_snapshot *snapshot, kp_metric metric, uint64_t ticks) {
  kp_snapshot_cell(snapshot, metric, MAX(kp_ticks_to_ns(ticks, snapshot->rate), 1));
}

static void write_meeting(const kp_snapshot *snapshot, const meeting *kept) {
  const kp_wait_tables *tables = &kp_declared_waits;
  kp_snapshot_cell(snapshot, tables->ranks, 1);
  kp_snapshot_cell(snapshot, tables->sharers, kept->call.sharers);
  write_time(snapshot, tables->priority, kept->priority);
  write_time(snapshot, tables->period, kept->period);
  write_time(snapshot, tables->work_unit, kept->work_unit);
  write_time(snapshot, tables->duration, kept->call.ticks);
  kp_snapshot_cell(snapshot, tables->late_worked,
                   late_cell(snapshot, kept, kp_ticks_to_ns(kept->worked, snapshot->rate)));
  kp_snapshot_cell(snapshot, tables->posted,
                   kp_ticks_to_ns(kept->worked_since_posting, snapshot->rate));
  kp_snapshot_cell(snapshot, tables->lost_core, kp_ticks_to_ns(kept->without_core, snapshot->rate));
  kp_snapshot_cell(snapshot, tables->adrift, kept->is_adrift);
  kp_snapshot_cell(snapshot, tables->entered, kept->entered_us);
  if (kp_meeting_kind_of(kept->id) == KP_COLLECTIVES) {
    kp_snapshot_cell(snapshot, tables->last_entered, kept->entered_us);
    kp_snapshot_cell(snapshot, tables->size, kept->size);
    write_time(snapshot, tables->least_priority, kept->priority);
    write_time(snapshot, tables->shortest, kept->call.ticks);
    write_time(snapshot, tables->arrival, arrival_of(kept));
    write_time(snapshot, tables->last_arrival, arrival_of(kept));
    write_time(snapshot, tables->worked, kept->worked);
    write_time(snapshot, tables->most_worked, kept->worked);
  } else {
    kp_snapshot_cell(snapshot, tables->last_met, kept->last_met);
    kp_snapshot_cell(snapshot, tables->bytes, kept->bytes);
    kp_snapshot_cell(snapshot, tables->sent,
                     kp_ticks_to_ns(kept->worked_since_sending, snapshot->rate));
    kp_snapshot_cell(snapshot, tables->earlier_calls,
                     kp_ticks_to_ns(kept->earlier_calls, snapshot->rate));
    uint64_t in_mpi = kept->in_mpi_at_end - kept->in_mpi_at_opening;
    kp_snapshot_cell(snapshot, tables->other_calls,
                     kp_ticks_to_ns(in_mpi - MIN(kept->call.ticks, in_mpi), snapshot->rate));
  }
}

void kp_write_meetings(const kp_snapshot *snapshot) {
  copy_count = 0;
  /* A rank on its own waits for nobody. */
  for (kp_meeting_kind kind = 0; kp_self()->size > 1 && kind < KP_MEETING_KINDS; kind++) {
    copy_sample(&samples[kind]);
  }
  for (const meeting *kept = copies; kept < copies + copy_count; kept++) {
    if (kp_snapshot_row(snapshot, NULL, 0, kept->id)) {
      write_meeting(snapshot, kept);
    }
  }
}

void kp_write_meeting_calls(const kp_snapshot *snapshot) {
  for (const meeting *kept = copies; kept < copies + copy_count; kept++) {
    if (kept->call.node && kp_snapshot_row(snapshot, kept->call.node, kept->call.stack, kept->id)) {
      kp_snapshot_cell(snapshot, kp_declared_waits.call_count, 1);
      write_time(snapshot, kp_declared_waits.call_time, kept->call.ticks);
    }
  }
}

typedef struct {
  const kp_node *node;
  uint64_t ticks;
} work_row;

/* Work that FILTER leaves out has the row of the region around it. Readers cannot add late cells
 * up, so the parts of one row are joined here. Returns the number of rows. */
static uint32_t join_parts(const meeting *kept, work_row rows[KP_MAX_WORK_PARTS]) {
  uint32_t count = 0;
  for (const kp_work_part *part = kept->parts; part < kept->parts + kept->part_count; part++) {
    const kp_node *node = kp_node_at(part->node);
    uint32_t place = 0;
    while (place < count && rows[place].node->copy.row != node->copy.row) {
      place++;
    }
    if (place == count) {
      rows[count++] = (work_row){node, 0};
    }
    rows[place].ticks += part->ticks;
  }
  return count;
}

void kp_write_meeting_work(const kp_snapshot *snapshot) {
  for (const meeting *kept = copies; kept < copies + copy_count; kept++) {
    work_row rows[KP_MAX_WORK_PARTS];
    uint32_t count = join_parts(kept, rows);
    for (const work_row *row = rows; row < rows + count; row++) {
      if (!kp_snapshot_row(snapshot, row->node, 0, kept->id)) {
        continue;
      }
      write_time(snapshot, kp_declared_waits.work_time, row->ticks);
      kp_snapshot_cell(snapshot, kp_declared_waits.work_draw, kp_draw_of_work(row->node, kept->id));
      if (kp_meeting_kind_of(kept->id) == KP_COLLECTIVES) {
        kp_snapshot_cell(snapshot, kp_declared_waits.work_ranks, 1);
        kp_snapshot_cell(snapshot, kp_declared_waits.late_work_time,
                         late_cell(snapshot, kept, kp_ticks_to_ns(row->ticks, snapshot->rate)));
      }
    }
  }
}

__attribute__((no_sanitize("thread"))) static kp_host_stacks stacks_of_copy(uint32_t index) {
  kp_host_stacks stacks = *stacks_of_copies[index];
  if (!kp_host_stacks_are_of(&stacks, copies[index].since.ticks, copies[index].until)) {
    stacks = kp_host_stacks_between(copies[index].since.ticks, copies[index].until);
  }
  return stacks;
}

void kp_write_meeting_stacks(const kp_snapshot *snapshot) {
  for (uint32_t index = 0; index < copy_count; index++) {
    const meeting *kept = &copies[index];
    kp_host_stacks stacks = stacks_of_copy(index);
    for (const kp_host_stack *at = stacks.items; at < stacks.items + KP_MAX_HOST_STACKS; at++) {
      if (at->ns > 0 && kp_snapshot_row(snapshot, kp_node_at(at->node), at->stack, kept->id)) {
        kp_snapshot_cell(snapshot, kp_declared_waits.stack_time, at->ns);
        kp_snapshot_cell(snapshot, kp_declared_waits.late_stack_time,
                         late_cell(snapshot, kept, at->ns));
      }
    }
  }
}

void kp_write_meeting_thresholds(const kp_snapshot *snapshot) {
  for (kp_meeting_kind kind = 0; copy_count > 0 && kind < KP_MEETING_KINDS; kind++) {
    uint64_t threshold = KP_LOAD(kp_thresholds[kind]);
    if (threshold > 0 && kp_snapshot_row(snapshot, NULL, 0, kind)) {
      write_time(snapshot, kp_declared_waits.threshold, threshold);
    }
  }
}
