#include "libkpmpi/modules/mpi/waits/meeting_rows.h"

#include <sys/param.h>

#include "libkpmpi/base/clock.h"
#include "libkpmpi/core/identity.h"
#include "libkpmpi/modules/mpi/waits/declared_tables.h"
#include "libkpmpi/modules/mpi/waits/meetings.h"

/* The tables of one snapshot have to agree, so it works on a copy. */
static kp_meeting_copy copy;

/* When the rank would have come with a core of its own. */
static uint64_t arrival_of(const kp_kept_meeting *kept) {
  return kept->period - MIN(kept->call.ticks + kept->without_core, kept->period);
}

/* The rank with the longest time before the call is the last to come. In a tight collective whose
 * intervals did not begin together, the shortest call shows it instead; in a loose one, many calls
 * are short. */
static uint64_t late_cell(const kp_snapshot *snapshot, const kp_kept_meeting *kept, uint64_t time) {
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

static void write_meeting(const kp_snapshot *snapshot, const kp_kept_meeting *kept) {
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
    kp_snapshot_cell(snapshot, tables->other_calls,
                     kp_ticks_to_ns(kp_ticks_in_other_calls(kept), snapshot->rate));
  }
}

void kp_write_meetings(const kp_snapshot *snapshot) {
  /* A rank on its own waits for nobody. */
  if (kp_self()->size > 1) {
    kp_copy_meetings(&copy);
  }
  for (const kp_kept_meeting *kept = copy.meetings; kept < copy.meetings + copy.count; kept++) {
    if (kp_snapshot_row(snapshot, NULL, 0, kept->id)) {
      write_meeting(snapshot, kept);
    }
  }
}

void kp_write_meeting_calls(const kp_snapshot *snapshot) {
  for (const kp_kept_meeting *kept = copy.meetings; kept < copy.meetings + copy.count; kept++) {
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
static uint32_t join_parts(const kp_kept_meeting *kept, work_row rows[KP_MAX_WORK_PARTS]) {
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
  for (const kp_kept_meeting *kept = copy.meetings; kept < copy.meetings + copy.count; kept++) {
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
  kp_host_stacks stacks = *copy.stacks[index];
  if (!kp_host_stacks_are_of(&stacks, copy.meetings[index].since.ticks,
                             copy.meetings[index].until)) {
    stacks = kp_host_stacks_between(copy.meetings[index].since.ticks, copy.meetings[index].until);
  }
  return stacks;
}

void kp_write_meeting_stacks(const kp_snapshot *snapshot) {
  for (uint32_t index = 0; index < copy.count; index++) {
    const kp_kept_meeting *kept = &copy.meetings[index];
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
  for (kp_meeting_kind kind = 0; copy.count > 0 && kind < KP_MEETING_KINDS; kind++) {
    uint64_t threshold = KP_LOAD(kp_thresholds[kind]);
    if (threshold > 0 && kp_snapshot_row(snapshot, NULL, 0, kind)) {
      write_time(snapshot, kp_declared_waits.threshold, threshold);
    }
  }
}
