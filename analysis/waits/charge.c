/* Charges the waiting to the work that late ranks did beyond the others. */
#include <math.h>
#include <stdlib.h>

#include "analysis/causes.h"
#include "analysis/waits/estimate.h"

/* Calls `visit` for the meeting that a row of the work may have delayed, with the time by which the
 * late rank spent longer in that node than the others. */
typedef void (*excess_visitor)(kp_estimate *estimate, kp_judged_meeting *meeting, uint32_t node,
                               double excess);

static double excess_in_collective(const kp_estimate *estimate, uint32_t meeting, uint32_t row) {
  const kp_wait_tables *tables = &estimate->tables;
  uint64_t late = kp_get(estimate->profile, tables->late_work_time, row);
  if (kp_late_rank(late) != estimate->meetings[meeting].late_rank) {
    return 0;
  }
  return (double)kp_late_time(late) - kp_cell_of(estimate, tables->work_time, row) /
                                          kp_cell_of(estimate, tables->ranks, meeting);
}

static double excess_in_message(const kp_estimate *estimate, uint32_t row) {
  const kp_wait_tables *tables = &estimate->tables;
  kp_key key = kp_row_key(estimate->profile, tables->work, row);
  key.tag ^= 1;
  uint32_t other = kp_row_find(estimate->profile, tables->work, key);
  return kp_cell_of(estimate, tables->work_time, row) -
         (other == KP_NONE ? 0 : kp_cell_of(estimate, tables->work_time, other));
}

static void visit_excesses(kp_estimate *estimate, excess_visitor visit) {
  kp_table work = estimate->tables.work;
  for (uint32_t row = 0; row < kp_row_count(estimate->profile, work); row++) {
    uint32_t meeting = kp_meeting_of(estimate, work, row);
    if (meeting == KP_NONE) {
      continue;
    }
    double excess = 0;
    if (kp_is_message(estimate, meeting)) {
      excess = excess_in_message(estimate, row);
      meeting = estimate->meetings[meeting].partner;
    } else {
      excess = excess_in_collective(estimate, meeting, row);
    }
    if (excess > 0 && estimate->meetings[meeting].direct > 0) {
      visit(estimate, &estimate->meetings[meeting], kp_row_key(estimate->profile, work, row).node,
            excess);
    }
  }
}

static void add_to_listed(kp_estimate *estimate, kp_judged_meeting *meeting, uint32_t node,
                          double excess) {
  (void)estimate, (void)node;
  meeting->work_listed += excess;
}

static void charge(kp_estimate *estimate, uint32_t node, uint32_t rank, double wait,
                   bool passed_on) {
  const kp_wait_tables *tables = &estimate->tables;
  if (kp_time_cell(wait) == 0) {
    return;
  }
  uint32_t row = kp_row_add(estimate->profile, tables->causes, (kp_key){node, 0, rank});
  kp_put(estimate->profile, tables->cause_wait, row, kp_time_cell(wait));
  kp_put(estimate->profile, tables->cause_passed_on, row, passed_on ? kp_time_cell(wait) : 0);
}

/* Only a rank's longest nodes are listed. If they hold less than half of its extra work, they are
 * not charged with all of the waiting. */
static void charge_directly(kp_estimate *estimate, kp_judged_meeting *meeting, uint32_t node,
                            double excess) {
  double share = excess / fmax(meeting->work_listed, meeting->extra_work / 2);
  charge(estimate, node, meeting->late_rank, share * meeting->direct, false);
}

/* To one rank, or with KP_NONE to all. */
static double charged_to(const kp_estimate *estimate, uint32_t rank) {
  double sum = 0;
  for (uint32_t row = 0; row < kp_row_count(estimate->profile, estimate->tables.causes); row++) {
    if (rank == KP_NONE ||
        kp_row_key(estimate->profile, estimate->tables.causes, row).tag == rank) {
      sum += kp_cell_of(estimate, estimate->tables.cause_wait, row);
    }
  }
  return sum;
}

/* Where one rank works more than all others, its totals show in what. Returns false when out of
 * memory. */
static bool charge_busiest_rank(kp_estimate *estimate, double uncharged) {
  uint32_t busiest = kp_get_stat(estimate->profile, estimate->tables.useful, 0).max_rank;
  double wait = fmin(uncharged, estimate->must_wait - charged_to(estimate, busiest));
  kp_causes uneven = {0};
  if (wait > 0 && !kp_find_causes(estimate->profile, &uneven)) {
    return false;
  }
  size_t count = 0;
  double excess = 0;
  for (const kp_cause *cause = uneven.items; cause < uneven.items + uneven.count; cause++) {
    if (cause->time.max_rank == busiest && estimate->on_main_thread[cause->node]) {
      uneven.items[count++] = *cause;
      excess += cause->saving_ns * estimate->ranks;
    }
  }
  for (const kp_cause *cause = uneven.items; cause < uneven.items + count; cause++) {
    charge(estimate, cause->node, busiest,
           cause->saving_ns * estimate->ranks * fmin(wait / excess, 1), true);
  }
  free(uneven.items);
  return true;
}

/* What is left was passed on by ranks that had waited themselves, so it goes to the delays that
 * were seen, in their proportions. Each of those can have reached all other ranks at most. */
static void share_out(kp_estimate *estimate, double uncharged, double direct) {
  const kp_wait_tables *tables = &estimate->tables;
  double factor = direct > 0 ? fmin(uncharged / direct, 2 * (estimate->ranks - 1)) : 0;
  for (uint32_t row = 0; row < kp_row_count(estimate->profile, tables->causes); row++) {
    kp_key key = kp_row_key(estimate->profile, tables->causes, row);
    double own = kp_cell_of(estimate, tables->cause_wait, row) -
                 kp_cell_of(estimate, tables->cause_passed_on, row);
    charge(estimate, key.node, key.tag, factor * own, true);
  }
}

/* Returns the direct waiting of all meetings. In a snapshot of a running job the sample can be
 * ahead of the totals, and is then scaled down to `most`. */
static double limit_direct(kp_estimate *estimate, double most) {
  uint32_t count = kp_row_count(estimate->profile, estimate->tables.meetings);
  double sum = 0;
  for (uint32_t row = 0; row < count; row++) {
    sum += estimate->meetings[row].direct;
  }
  for (uint32_t row = 0; sum > most && row < count; row++) {
    estimate->meetings[row].direct *= most / sum;
  }
  return fmin(sum, most);
}

bool kp_charge_causes(kp_estimate *estimate) {
  double with_cause = fmax(estimate->wait - estimate->start_up_wait, 0);
  double sampled = limit_direct(estimate, with_cause);
  visit_excesses(estimate, add_to_listed);
  visit_excesses(estimate, charge_directly);
  double direct = charged_to(estimate, KP_NONE);

  if (!charge_busiest_rank(estimate, with_cause - direct)) {
    return false;
  }
  double unlisted = sampled - direct;
  share_out(estimate, with_cause - unlisted - charged_to(estimate, KP_NONE), direct);
  return true;
}

static void add_stack(kp_estimate *estimate, uint32_t row, const kp_judged_meeting *meeting,
                      double late, double usual) {
  const kp_wait_tables *tables = &estimate->tables;
  if (!(meeting->direct > 0 && meeting->extra_work > 0)) {
    return;
  }
  kp_key key = kp_row_key(estimate->profile, tables->stacks, row);
  uint32_t sum =
      kp_row_add(estimate->profile, tables->late_stacks, (kp_key){key.node, key.label, 0});
  double scale = meeting->direct / meeting->extra_work;
  kp_put(estimate->profile, tables->stack_late, sum, kp_time_cell(scale * late));
  kp_put(estimate->profile, tables->stack_usual, sum, kp_time_cell(scale * usual));
  kp_put(estimate->profile, tables->stack_seen, sum, kp_time_cell(late));
}

/* One meeting has too few samples to tell, so both sides are summed over all meetings first. */
void kp_compare_stacks(kp_estimate *estimate) {
  const kp_wait_tables *tables = &estimate->tables;
  for (uint32_t row = 0; row < kp_row_count(estimate->profile, tables->stacks); row++) {
    uint32_t meeting_row = kp_meeting_of(estimate, tables->stacks, row);
    if (meeting_row == KP_NONE) {
      continue;
    }
    const kp_judged_meeting *meeting = &estimate->meetings[meeting_row];
    double time = kp_cell_of(estimate, tables->stack_time, row);
    if (kp_is_message(estimate, meeting_row)) {
      add_stack(estimate, row, &estimate->meetings[meeting->partner], time, 0);
      add_stack(estimate, row, meeting, 0, time);
    } else {
      uint64_t late = kp_get(estimate->profile, tables->late_stack_time, row);
      add_stack(estimate, row, meeting,
                kp_late_rank(late) == meeting->late_rank ? (double)kp_late_time(late) : 0,
                time / kp_cell_of(estimate, tables->ranks, meeting_row));
    }
  }
}
