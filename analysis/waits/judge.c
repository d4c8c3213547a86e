/* What each sampled meeting shows by itself: who came late, and how much of the call was waiting.
 */
#include <math.h>

#include "analysis/waits/estimate.h"

/* The ends of a message whose periods differ by more than this are not of the same step. Such a
 * pair is drawn rarely, and would then outweigh all others. */
enum { MOST_UNEQUAL_PERIODS = 8 };

/* How many standard deviations a sample's total may be below the measured one by chance. */
enum { CHANCE_DEVIATIONS = 4 };

void kp_sample_total_add(kp_sample_total *total, double weight, double value) {
  if (weight > 1) {
    total->drawn += weight * value;
    total->variance += weight * (weight - 1) * value * value;
  } else {
    total->certain += value;
  }
}

double kp_scale_to(const kp_sample_total *total, double measured) {
  if (total->drawn <= 0) {
    return 0;
  }
  double most = total->drawn + CHANCE_DEVIATIONS * sqrt(total->variance);
  return fmin(fmax(measured - total->certain, 0), most) / total->drawn;
}

/* Every rank has kept a meeting whose priority is above all that any rank has left out. */
static double weight_of(const kp_estimate *estimate, kp_meeting_kind kind, double priority,
                        double period) {
  const kp_wait_tables *tables = &estimate->tables;
  uint32_t row = kp_row_find(estimate->profile, tables->thresholds, (kp_key){.tag = kind});
  double threshold = row == KP_NONE ? 0 : kp_cell_of(estimate, tables->threshold, row);
  return priority > threshold && period > 0 ? fmax(threshold / period, 1) : 0;
}

static double late_worked(const kp_estimate *estimate, uint32_t row) {
  return (double)kp_late_time(kp_get(estimate->profile, estimate->tables.late_worked, row));
}

static uint32_t late_rank(const kp_estimate *estimate, uint32_t row) {
  return kp_late_rank(kp_get(estimate->profile, estimate->tables.late_worked, row));
}

/* There are two measures of the mean rank's waiting. The calls end together, so their lengths give
 * one. If the intervals began together, the times of arrival give another, which an uneven transfer
 * does not disturb. */
static double wait_in_collective(const kp_estimate *estimate, uint32_t row, bool is_tight) {
  const kp_wait_tables *tables = &estimate->tables;
  double duration = kp_mean_in_meeting(estimate, tables->duration, row);
  double by_duration = duration - kp_cell_of(estimate, tables->shortest, row);
  if (kp_cell_of(estimate, tables->adrift, row) > 0) {
    return by_duration - kp_cell_of(estimate, tables->lost_core, row);
  }
  double by_arrival = kp_cell_of(estimate, tables->last_arrival, row) -
                      kp_mean_in_meeting(estimate, tables->arrival, row);
  return fmin(by_arrival, is_tight ? duration : by_duration);
}

/* How much of the mean rank's waiting can be due to work. Ranks that meet for the first time may
 * have started apart. Where cores were short, a rank that was held up in an earlier call may only
 * have lacked one. */
static double most_due_to_work(const kp_estimate *estimate, uint32_t row, bool is_tight) {
  const kp_wait_tables *tables = &estimate->tables;
  double usual = kp_mean_in_meeting(estimate, tables->worked, row);
  if (is_tight && kp_cell_of(estimate, tables->adrift, row) > 0) {
    return late_worked(estimate, row) - usual;
  }
  return estimate->cores_were_short ? kp_cell_of(estimate, tables->most_worked, row) - usual
                                    : INFINITY;
}

static void judge_collective(kp_estimate *estimate, uint32_t row, bool is_tight) {
  const kp_wait_tables *tables = &estimate->tables;
  const kp_head *head = &estimate->profile->head;
  double ranks = kp_cell_of(estimate, tables->ranks, row);
  double missing = (double)head->run_ranks - head->ranks;
  if (ranks < fmax(kp_cell_of(estimate, tables->size, row) - missing, 1)) {
    return;
  }
  double wait = fmax(wait_in_collective(estimate, row, is_tight), 0);
  double extra = late_worked(estimate, row) - kp_mean_in_meeting(estimate, tables->worked, row);
  double due = fmax(most_due_to_work(estimate, row, is_tight), 0);
  estimate->meetings[row] =
      (kp_judged_meeting){.weight = weight_of(estimate, KP_COLLECTIVES,
                                              kp_cell_of(estimate, tables->least_priority, row),
                                              kp_cell_of(estimate, tables->period, row)),
                          .transfer = kp_mean_in_meeting(estimate, tables->duration, row) - wait,
                          .explained = wait > 0 ? fmin(fmax(extra, 0) / wait, 1) : 0,
                          .blameless = wait > due ? 1 - due / wait : 0,
                          .due_to_work = due,
                          .extra_work = extra,
                          .without_core = kp_cell_of(estimate, tables->lost_core, row),
                          .late_rank = late_rank(estimate, row)};
}

/* The work from the end of a send's interval, which is usually its posting, to its last call. An
 * interval that began with the send before has such work of that one, which stands in for it. */
static double work_beyond_interval(const kp_estimate *estimate, uint32_t row) {
  const kp_wait_tables *tables = &estimate->tables;
  return kp_cell_of(estimate, tables->adrift, row) > 0 ? 0
                                                       : kp_cell_of(estimate, tables->sent, row);
}

/* Whether each end did much of a step's work while the message was open. That work is then compared
 * directly, since the interval of a send may hold that of the step before. */
static bool both_overlap_work(const kp_estimate *estimate, uint32_t row, uint32_t partner) {
  double least_step = fmin(late_worked(estimate, row), late_worked(estimate, partner));
  return fmin(kp_work_while_open(estimate, row), kp_work_while_open(estimate, partner)) >
         least_step / 4;
}

/* If all ranks met between the sending and the end of the receive, the ends' intervals are
 * different ones. The message was then sent in time, and only the work while it was open can be
 * compared. */
static void compare_work(const kp_estimate *estimate, uint32_t row, kp_judged_meeting *meeting) {
  const kp_wait_tables *tables = &estimate->tables;
  uint32_t partner = meeting->partner;
  if (kp_spans_collective(estimate, row)) {
    meeting->came_later = kp_work_while_open(estimate, partner) - kp_work_while_open(estimate, row);
    meeting->posted_later = -INFINITY;
    return;
  }
  meeting->extra_work = late_worked(estimate, partner) - late_worked(estimate, row);
  double until_own_call = meeting->extra_work - work_beyond_interval(estimate, row);
  meeting->came_later = until_own_call + work_beyond_interval(estimate, partner);
  if (both_overlap_work(estimate, row, partner)) {
    meeting->overlapped_longer =
        kp_work_while_open(estimate, partner) - kp_work_while_open(estimate, row);
    meeting->came_later = fmax(meeting->came_later, meeting->overlapped_longer);
  }
  meeting->posted_later = until_own_call - kp_cell_of(estimate, tables->posted, partner);
}

static void judge_message(kp_estimate *estimate, uint32_t row, uint32_t id) {
  const kp_wait_tables *tables = &estimate->tables;
  uint32_t partner = kp_row_find(estimate->profile, tables->meetings, (kp_key){.tag = id ^ 1});
  /* More than one rank means that two messages happen to share an id. */
  if (partner == KP_NONE || kp_cell_of(estimate, tables->ranks, row) != 1 ||
      kp_cell_of(estimate, tables->ranks, partner) != 1) {
    return;
  }
  double own_period = kp_cell_of(estimate, tables->period, row);
  double other_period = kp_cell_of(estimate, tables->period, partner);
  double period = fmin(own_period, other_period);
  double priority = fmin(kp_cell_of(estimate, tables->priority, row),
                         kp_cell_of(estimate, tables->priority, partner));
  double weight = weight_of(estimate, KP_MESSAGES, priority, period);
  if (weight > 1 && fmax(own_period, other_period) > MOST_UNEQUAL_PERIODS * period) {
    return;
  }
  estimate->meetings[row] =
      (kp_judged_meeting){.weight = weight,
                          .without_core = kp_cell_of(estimate, tables->lost_core, partner),
                          .partner = partner,
                          .late_rank = late_rank(estimate, partner)};
  compare_work(estimate, row, &estimate->meetings[row]);
}

void kp_judge_meetings(kp_estimate *estimate) {
  for (uint32_t row = 0; row < kp_row_count(estimate->profile, estimate->tables.meetings); row++) {
    if (kp_is_message(estimate, row)) {
      judge_message(estimate, row, kp_id_of_meeting(estimate, row));
    } else {
      judge_collective(estimate, row, kp_is_of_type(estimate, row, KP_MEETING_TIGHT));
    }
  }
}

uint32_t kp_meeting_of(const kp_estimate *estimate, kp_table table, uint32_t row) {
  kp_key key = {.tag = kp_row_key(estimate->profile, table, row).tag};
  uint32_t meeting = kp_row_find(estimate->profile, estimate->tables.meetings, key);
  return meeting != KP_NONE && estimate->meetings[meeting].weight > 0 ? meeting : KP_NONE;
}

double kp_ideal_collective_wait(const kp_estimate *estimate) {
  const kp_wait_tables *tables = &estimate->tables;
  kp_sample_total periods = {0};
  kp_sample_total waits = {0};
  for (uint32_t row = 0; row < kp_row_count(estimate->profile, tables->meetings); row++) {
    double weight = estimate->meetings[row].weight;
    if (weight > 0 && kp_is_of_type(estimate, row, KP_MEETING_TIGHT) &&
        kp_get(estimate->profile, tables->size, row) == estimate->profile->head.run_ranks) {
      kp_sample_total_add(&periods, weight,
                          kp_cell_of(estimate, tables->arrival, row) +
                              kp_cell_of(estimate, tables->duration, row));
      kp_sample_total_add(&waits, weight,
                          estimate->ranks * kp_cell_of(estimate, tables->most_worked, row) -
                              kp_cell_of(estimate, tables->worked, row));
    }
  }
  return waits.certain +
         waits.drawn * kp_scale_to(&periods, kp_cell_of(estimate, tables->in_step, 0));
}
