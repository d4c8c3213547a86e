/* The causes of waiting in a resolved profile: the work that late ranks did beyond the others.
 * Times are nanoseconds, and means over the ranks. */
#ifndef KP_LATE_WORK_H
#define KP_LATE_WORK_H

#include "analysis/sampled_time.h"

/* A rank with this share of a cause is the late one, even if its total is not the largest. */
#define KP_MOSTLY_ONE_RANK (2.0 / 3)

typedef struct {
  uint32_t node; /* a kernel, copy or fence, or a region or the root for its host code */
  uint32_t rank; /* KP_NONE if the late rank changes */
  double wait_ns;
  double passed_on_ns;     /* the part that reached ranks by way of others */
  double rank_share;       /* of the waiting, that `rank` is charged with */
  double above_mean_ns;    /* the slowest rank's time in it, less the mean */
  double in_turn_ns;       /* the part for which the others had not begun that work yet */
  const kp_site *function; /* of host code; NULL if the samples do not show which */
  bool is_bound;           /* so much time in MPI is unsplit that `wait_ns` is only a lower bound */
  double error_ns;         /* the sample's error, if `wait_ns` is a bound and so lacks it */
} kp_late_work;

typedef struct {
  kp_late_work *items; /* the costliest first; the caller frees them */
  uint32_t count;
  bool is_measured;  /* the profile has the data at all */
  double wait_ns;    /* on the main threads, with a cause or without */
  double no_core_ns; /* further waiting, for ranks that had no core */
  double unsplit_ns; /* the time in MPI that could be waiting or transfer */
} kp_late_works;

/* Lists the causes of at least `least_ns`. They borrow from `symbols`, with which `sampled` was
 * made and which may be NULL. False when out of memory. */
bool kp_find_late_work(const kp_profile *profile, const kp_sampled_time *sampled,
                       const kp_symbols *symbols, double least_ns, kp_late_works *found);

/* The waiting on the main threads; NAN if the profile lacks the data. */
double kp_measured_waiting(const kp_profile *profile);

/* The waiting that is charged to one rank, or with KP_NONE to any, as a sum over the ranks. */
double kp_waiting_charged_to(const kp_profile *profile, uint32_t rank);

/* The likeliest waiting. What kind of delay it is follows from this, and not from a bound. */
static inline double kp_estimated_wait(const kp_late_work *cause) {
  return cause->wait_ns + cause->error_ns;
}

/* Whether the ranks' totals of that work differ by too little to explain the waiting. */
static inline bool kp_totals_are_even(const kp_late_work *cause) {
  return cause->above_mean_ns < kp_estimated_wait(cause) / 3;
}

/* Whether the ranks have the same amount of that work, and do it one after another. That may be a
 * sweep, or work that falls to another rank in each step. */
static inline bool kp_is_done_in_turn(const kp_late_work *cause) {
  return cause->in_turn_ns >= 2 * cause->wait_ns / 3 && kp_totals_are_even(cause);
}

/* Whether the cause is code outside kernels, copies and fences. */
static inline bool kp_is_host_code(const kp_profile *profile, const kp_late_work *cause) {
  return kp_node_kind(profile, cause->node) <= KP_KIND_REGION;
}

/* "host code", or the name of the node's kind. */
static inline const char *kp_kind_of_work(const kp_profile *profile, const kp_late_work *cause) {
  return kp_is_host_code(profile, cause) ? "host code"
                                         : kp_kind_name(kp_node_kind(profile, cause->node));
}

/* The metric of the nodes that holds the time of that work. */
static inline kp_metric kp_metric_of_work(const kp_profile *profile, const kp_late_work *cause) {
  return kp_is_host_code(profile, cause) ? KP_NODE_SELF : KP_NODE_TIME;
}

#endif
