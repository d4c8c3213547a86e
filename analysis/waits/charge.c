/* Charges the waiting to the work that late ranks did beyond the others. */
#include <math.h>
#include <stdlib.h>

#include "analysis/causes.h"
#include "analysis/waits/excess.h"
#include "analysis/waits/late_work.h"

/* The listed work is scaled to the waiting, but at most by this factor. Where it shows less, as
 * after more calls than the log holds, some of the waiting has no cause. */
static const double MOST_SCALE = 2;

/* The rows of the work on which a late rank spent longer than the others. */
typedef struct {
  kp_excess_work *items;
  uint32_t count;
} delays;

/* Also adds up the work that each meeting saved. What one end of a message has more of, the other
 * has less of. `items` is NULL when out of memory. */
static delays find_delays(kp_estimate *estimate) {
  uint32_t rows = kp_row_count(estimate->profile, estimate->tables.work);
  delays found = {.items = calloc(rows + 1, sizeof *found.items)};
  for (uint32_t row = 0; found.items && row < rows; row++) {
    kp_excess_work excess;
    if (!kp_find_excess(estimate, row, &excess)) {
      continue;
    }
    if (kp_is_message(estimate, (uint32_t)(excess.meeting - estimate->meetings))) {
      estimate->meetings[excess.meeting->partner].work_saved += excess.time;
    } else {
      excess.meeting->work_saved += fmax(-excess.time, 0);
    }
    if (excess.time > 0 && excess.meeting->direct > 0) {
      found.items[found.count++] = excess;
    }
  }
  return found;
}

/* The direct waiting that a delay stands for. */
static double wait_for(const kp_excess_work *delay) {
  const kp_judged_meeting *meeting = delay->meeting;
  return meeting->direct * delay->time / (meeting->extra_work + meeting->work_saved);
}

/* `passed_on` is the share of the waiting that came by way of other ranks. */
static void charge(kp_estimate *estimate, uint32_t node, uint32_t rank, double wait,
                   double passed_on, bool is_in_turn) {
  const kp_wait_tables *tables = &estimate->tables;
  if (kp_time_cell(wait) == 0) {
    return;
  }
  uint32_t row = kp_row_add(estimate->profile, tables->causes, (kp_key){node, 0, rank});
  kp_put(estimate->profile, tables->cause_wait, row, kp_time_cell(wait));
  kp_put(estimate->profile, tables->cause_passed_on, row, kp_time_cell(passed_on * wait));
  kp_put(estimate->profile, tables->cause_in_turn, row, is_in_turn ? kp_time_cell(wait) : 0);
}

/* Charges the waiting that each delay stands for, times `factor`. */
static void charge_delays(kp_estimate *estimate, delays seen, double factor, double passed_on) {
  for (const kp_excess_work *delay = seen.items; delay < seen.items + seen.count; delay++) {
    charge(estimate, delay->node, delay->meeting->late_rank, factor * wait_for(delay), passed_on,
           delay->is_in_turn);
  }
}

/* The factor that makes the delays stand for that much waiting. */
static double scale_of_delays(delays seen, double wait) {
  double listed = 0;
  for (uint32_t i = 0; i < seen.count; i++) {
    listed += wait_for(&seen.items[i]);
  }
  return listed > 0 ? fmin(wait / listed, MOST_SCALE) : 0;
}

/* Where one rank works more than all others, its totals show in what. Returns false when out of
 * memory. */
static bool charge_busiest_rank(kp_estimate *estimate, double uncharged, double passed_on) {
  uint32_t busiest = kp_get_stat(estimate->profile, estimate->tables.useful, 0).max_rank;
  double wait =
      fmin(uncharged, estimate->must_wait - kp_waiting_charged_to(estimate->profile, busiest));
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
           cause->saving_ns * estimate->ranks * fmin(wait / excess, 1), passed_on, false);
  }
  free(uneven.items);
  return true;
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
  double with_cause = fmax(estimate->wait - estimate->blameless, 0);
  double sampled = limit_direct(estimate, with_cause);
  delays seen = find_delays(estimate);
  if (!seen.items) {
    return false;
  }
  double scale = scale_of_delays(seen, sampled);
  charge_delays(estimate, seen, scale, 0);
  double direct = kp_waiting_charged_to(estimate->profile, KP_NONE);

  /* The rest was passed on by ranks that had waited themselves, as far as that can be seen. */
  double rest = with_cause - direct;
  double passed_on = estimate->ranks > 2 ? fmax(1 - estimate->from_totals / rest, 0) : 0;
  if (rest > 0 && !charge_busiest_rank(estimate, rest, passed_on)) {
    free(seen.items);
    return false;
  }
  /* What is still left goes to the delays that were seen, in their proportions. Each of those can
   * have reached all other ranks at most. It may also have come from a rank that is missing. */
  double unlisted = sampled - direct;
  rest = with_cause - unlisted - kp_waiting_charged_to(estimate->profile, KP_NONE);
  if (rest > 0 && direct > 0 && estimate->ranks == estimate->profile->head.run_ranks) {
    double most = 2 * (estimate->ranks - 1);
    charge_delays(estimate, seen, scale * fmin(rest / direct, most), passed_on);
  }
  free(seen.items);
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
