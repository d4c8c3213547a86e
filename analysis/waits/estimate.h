/* What the steps of kp_resolve_waits share. Times are nanoseconds, summed over the ranks. */
#ifndef KP_ESTIMATE_H
#define KP_ESTIMATE_H

#include "formats/model/samples.h"
#include "formats/model/wait_tables.h"

/* A row of the meetings, as the sample shows it. Its times are those of one rank. */
typedef struct {
  double weight;       /* how many meetings it stands for; 0 if it cannot be used */
  double share;        /* of its call, which may end other meetings too */
  double transfer;     /* of a collective: what its call would take if nobody were late */
  double explained;    /* of a collective: the share of its waiting that extra work explains */
  double blameless;    /* of a collective: the share of its waiting that no work is charged with */
  double due_to_work;  /* of a collective: the most waiting that uneven work can explain */
  double extra_work;   /* of the late rank, or the other end of a message, beyond the others */
  double came_later;   /* of a message: by how much more work the other end began its last call, */
  double posted_later; /* and by how much it posted the message after this end's last call began */
  double
      overlapped_longer; /* and by how much it worked longer with the message open, if both did */
  double work_saved;     /* what it spent less on some work, and so more on other work */
  double without_core;   /* the most that a rank, or the other end, lost outside MPI before it */
  double direct; /* the waiting in the whole run that it stands for, and that extra work explains */
  uint32_t partner; /* the row of a message's other end */
  uint32_t late_rank;
} kp_judged_meeting;

/* Sums over sampled meetings, which are scaled to a total that was measured. */
typedef struct {
  double certain; /* of those that stand for themselves alone */
  double drawn;   /* of the others, each times its weight */
  double variance;
} kp_sample_total;

/* A call site of an MPI node, or the node's time that belongs to no site. */
typedef struct {
  kp_stat time;
  uint32_t node; /* KP_NONE if it is no MPI call that can wait */
  kp_sample_total sampled;
  double scale; /* for the weights of drawn meetings */
  double wait;
  double no_core; /* further waiting, for ranks that were late for lack of a core */
  double unsplit;
  double error; /* of `wait`, since only a sample was split: two standard deviations or more */
  double collective_transfer;
  kp_sample_total most_wait; /* that the host's clock allows, where it was read */
  /* Of its messages alone: */
  double calls;
  double passed_on;        /* the part of `wait` that no extra work of the other ends explains */
  double undecided;        /* the time that the other end's extra work does not explain */
  double late_weight;      /* how clearly it came later than the other end, */
  double late_time;        /* and what its calls then took, times that */
  double shorter_time;     /* the shorter of the two ends' calls */
  double may_be_passed_on; /* the part of `undecided` that the other end may have spent in MPI */
  double may_wait;         /* the time that is not known to be transfer */
} kp_call_group;

typedef struct {
  kp_profile *profile;
  kp_wait_tables tables;
  kp_sample_tables sites;
  double ranks;
  bool cores_were_short;
  kp_judged_meeting *meetings; /* by row */
  kp_call_group *groups;       /* by node, and then by row of the call sites */
  uint32_t group_count;
  bool *on_main_thread; /* by node */
  double wait;          /* on the main threads */
  double unsplit;   /* with the waiting for ranks without a core: an ideal network may end either */
  double error;     /* of `wait` */
  double blameless; /* the part of `wait` for ranks that started later, or lacked a core */
  double must_wait; /* what the ranks' totals alone show to be waiting */
  double from_totals; /* the part of `wait` that they show in calls that were not matched */
  double in_threads;  /* the time of other threads in calls that can wait */
} kp_estimate;

/* The steps, in their order. Some of them return false when out of memory. */
void kp_judge_meetings(kp_estimate *estimate);
bool kp_share_calls(kp_estimate *estimate);
bool kp_split_calls(kp_estimate *estimate);
bool kp_charge_causes(kp_estimate *estimate);
void kp_compare_stacks(kp_estimate *estimate);

/* Steps of kp_split_calls for point-to-point calls, in their order. The first finds their waiting
 * for late ranks, and the second that of ranks which take turns. */
void kp_split_messages(kp_estimate *estimate);
void kp_add_turn_taking(kp_estimate *estimate);

/* The most time that collectives of all ranks may have spent on messages that were open meanwhile.
 */
double kp_messages_in_collectives(const kp_estimate *estimate);

/* A step of kp_split_calls. Where the ranks share a clock, it makes waiting for messages undecided
 * again as far as their other ends came too early for that. */
void kp_limit_by_host_clock(kp_estimate *estimate);

/* The end of kp_split_calls. Where ranks lost their cores and share a clock, it narrows the bounds
 * of each group. False when out of memory. */
bool kp_check_by_host_clock(kp_estimate *estimate);

/* A row of the calls, with what it belongs to. Its count and its time are summed over the ranks. */
typedef struct {
  kp_call_group *group;
  kp_judged_meeting *meeting;
  uint32_t meeting_row;
  double count;
  double time;
} kp_sampled_call;

/* False if the row is not used. */
bool kp_find_sampled_call(const kp_estimate *estimate, uint32_t row, kp_sampled_call *call);

/* How many of its group's calls a sampled one stands for, once the group has its scale. */
static inline double kp_weight_of_call(const kp_sampled_call *call) {
  double weight = call->meeting->weight;
  return call->meeting->share * (weight > 1 ? weight * call->group->scale : weight);
}

/* The time in which ranks would wait at collectives of the whole job, if messages took none. */
double kp_ideal_collective_wait(const kp_estimate *estimate);

/* The row of the meeting that a row of the calls or the work belongs to; KP_NONE if it is not used.
 */
uint32_t kp_meeting_of(const kp_estimate *estimate, kp_table table, uint32_t row);

static inline double kp_cell_of(const kp_estimate *estimate, kp_metric metric, uint32_t row) {
  return (double)kp_get(estimate->profile, metric, row);
}

/* The mean over the ranks of a meeting. */
static inline double kp_mean_in_meeting(const kp_estimate *estimate, kp_metric metric,
                                        uint32_t meeting) {
  return kp_cell_of(estimate, metric, meeting) /
         kp_cell_of(estimate, estimate->tables.ranks, meeting);
}

static inline uint32_t kp_id_of_meeting(const kp_estimate *estimate, uint32_t meeting) {
  return kp_row_key(estimate->profile, estimate->tables.meetings, meeting).tag;
}

static inline bool kp_is_message(const kp_estimate *estimate, uint32_t meeting) {
  return kp_meeting_kind_of(kp_id_of_meeting(estimate, meeting)) == KP_MESSAGES;
}

/* The work at one end of a message, from its posting to its last call. */
static inline double kp_work_while_open(const kp_estimate *estimate, uint32_t meeting) {
  return kp_cell_of(estimate, estimate->tables.sent, meeting) +
         kp_cell_of(estimate, estimate->tables.posted, meeting);
}

/* Whether all ranks met between the sending of a message and the end of its receive. */
static inline bool kp_spans_collective(const kp_estimate *estimate, uint32_t meeting) {
  kp_metric last_met = estimate->tables.last_met;
  return kp_get(estimate->profile, last_met, meeting) !=
         kp_get(estimate->profile, last_met, estimate->meetings[meeting].partner);
}

static inline bool kp_is_of_type(const kp_estimate *estimate, uint32_t meeting,
                                 kp_meeting_type type) {
  return kp_meeting_type_of(kp_id_of_meeting(estimate, meeting)) == type;
}

void kp_sample_total_add(kp_sample_total *total, double weight, double value);

/* The factor for the drawn meetings that brings the sample's total to the measured one, as far as
 * chance can explain the difference. */
double kp_scale_to(const kp_sample_total *total, double measured);

/* A time as a cell; 0 if it is negative or not a number. */
static inline uint64_t kp_time_cell(double time) {
  return time > 0 && time < 0x1p63 ? (uint64_t)(time + 0.5) : 0;
}

#endif
