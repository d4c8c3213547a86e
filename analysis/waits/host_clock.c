/* Ranks that lack a core leave a call at different times, so the lengths of their calls no longer
 * show who came last. If they all run on one host, its clock shows that. */
#include <math.h>
#include <stdlib.h>

#include "analysis/figures.h"
#include "analysis/run_facts.h"
#include "analysis/waits/estimate.h"
#include "formats/model/cost.h"

/* A smaller loss than this share of the run hardly disturbs the lengths of calls. */
static const double LOSS_THAT_MATTERS = 0.01;

enum { NS_A_MICROSECOND = 1000 };

/* The mean rank's time from the entry of the last rank to the end of its own call. NAN if a rank
 * has not said when it entered, since the waiting then seems longer than the calls. */
static double time_after_last_entry(const kp_estimate *estimate, uint32_t row) {
  const kp_wait_tables *tables = &estimate->tables;
  double last = kp_cell_of(estimate, tables->last_entered, row);
  double wait = NS_A_MICROSECOND * (last - kp_mean_in_meeting(estimate, tables->entered, row));
  double duration = kp_mean_in_meeting(estimate, tables->duration, row);
  return last > 0 && wait <= duration + NS_A_MICROSECOND ? duration - fmax(wait, 0) : NAN;
}

/* How much later the other end of a message entered its call. Messages are paired in their order,
 * whatever their tags, and a call may end several or have polled before. So a receive has waited at
 * least this long, and perhaps longer. */
static double wait_for_other_end(const kp_estimate *estimate, const kp_sampled_call *call) {
  double own = kp_cell_of(estimate, estimate->tables.entered, call->meeting_row);
  double other = kp_cell_of(estimate, estimate->tables.entered, call->meeting->partner);
  return own > 0 && other > 0 ? fmax(NS_A_MICROSECOND * (other - own), 0) : NAN;
}

/* NAN for a send or a loose collective: which rank those need, and from when on, is up to MPI. */
static double wait_by_clock(const kp_estimate *estimate, const kp_sampled_call *call) {
  if (kp_is_of_type(estimate, call->meeting_row, KP_MEETING_RECEIVE)) {
    return wait_for_other_end(estimate, call);
  }
  if (kp_is_of_type(estimate, call->meeting_row, KP_MEETING_TIGHT)) {
    return call->time - call->count * time_after_last_entry(estimate, call->meeting_row);
  }
  return NAN;
}

/* A call waits no longer than for each of its messages in turn. The sample's sum of that is scaled
 * as the waiting was, and may be a standard deviation too low. Where cores were short, a long call
 * is no sign that a delay was passed on, so that counts only as far as the sample itself has seen
 * it. */
void kp_limit_by_host_clock(kp_estimate *estimate) {
  kp_sampled_call call;
  for (uint32_t row = 0; row < kp_row_count(estimate->profile, estimate->tables.calls); row++) {
    if (kp_find_sampled_call(estimate, row, &call)) {
      bool is_message = kp_is_message(estimate, call.meeting_row);
      double wait = is_message ? wait_for_other_end(estimate, &call) + NS_A_MICROSECOND : NAN;
      kp_sample_total_add(&call.group->most_wait, call.meeting->weight, fmin(wait, call.time));
    }
  }
  for (uint32_t i = 0; i < estimate->group_count; i++) {
    kp_call_group *group = &estimate->groups[i];
    const kp_sample_total *sum = &group->most_wait;
    double drawn = sum->drawn + sqrt(sum->variance);
    double most = sum->certain + group->scale * drawn;
    if (estimate->cores_were_short) {
      most = fmin(most, fmax(sum->certain + drawn, group->wait - group->passed_on));
    }
    double excess = fmax(group->wait - most, 0);
    group->wait -= excess;
    group->undecided += excess;
  }
}

/* What the clock shows of a group, or of a node with all its groups. */
typedef struct {
  double time;
  double sampled;       /* the part that the sample stands for */
  double wait;          /* in calls that end one meeting */
  double transfer;      /* in collectives */
  double shared;        /* the time of calls that end several meetings, */
  double receives_time; /* and a sample of the receives among those */
  double receives_wait;
  double sends_wait; /* that of the sends, as if each had a call of its own */
} timed_calls;

/* From the beginning of an end of a message to that of its last call. */
static double time_before_last_call(const kp_estimate *estimate, uint32_t meeting) {
  return kp_work_while_open(estimate, meeting) +
         kp_cell_of(estimate, estimate->tables.other_calls, meeting);
}

/* Until the receive was posted. A send has entered as it began, and a receive with its last call.
 */
static double wait_for_receiver(const kp_estimate *estimate, const kp_sampled_call *call) {
  double wait = wait_for_other_end(estimate, call) -
                time_before_last_call(estimate, call->meeting_row) -
                time_before_last_call(estimate, call->meeting->partner);
  return fmin(fmax(wait, 0), call->time);
}

static void add_call(const kp_estimate *estimate, const kp_sampled_call *call, timed_calls *sums) {
  double weight = kp_weight_of_call(call);
  bool is_shared = kp_cell_of(estimate, estimate->tables.sharers, call->meeting_row) > 1;
  sums->sampled += weight * call->time;
  sums->shared += is_shared ? weight * call->time : 0;
  if (kp_is_of_type(estimate, call->meeting_row, KP_MEETING_SEND)) {
    sums->sends_wait += call->meeting->weight * wait_for_receiver(estimate, call);
  }
  double wait = wait_by_clock(estimate, call);
  if (isnan(wait)) {
    return;
  }
  wait = fmin(fmax(wait, 0), call->time);
  if (is_shared) {
    sums->receives_time += call->meeting->weight * call->time;
    sums->receives_wait += call->meeting->weight * wait;
  } else {
    sums->wait += weight * wait;
  }
  if (!kp_is_message(estimate, call->meeting_row)) {
    sums->transfer += weight * (call->time - wait);
  }
}

/* A call that ends several messages waits at least as long as for the average one that it receives.
 */
static double least_wait(const timed_calls *sums) {
  double share = sums->receives_time > 0 ? sums->receives_wait / sums->receives_time : 0;
  return sums->wait + share * sums->shared;
}

/* Puts the group's waiting between the least and the most that the clock allows. A line that calls
 * MPI only a few times may be missing from the sample. Its time is then split as its node's is, if
 * the sample stands for at least half of the node. In an unfinished run the missing call may be one
 * that never ended. */
static void narrow_bounds(kp_estimate *estimate, kp_call_group *group, const timed_calls *own,
                          const timed_calls *node) {
  bool node_is_known =
      kp_run_is_complete(estimate->profile) && node->sampled > 0 && 2 * node->sampled >= node->time;
  double unsampled = node_is_known && own->sampled == 0 ? own->time / node->sampled : 0;
  double least = least_wait(own) + unsampled * least_wait(node);
  double most = fmax(own->time - own->transfer - unsampled * node->transfer, 0);
  /* A call that ends several messages may have waited for each of them in turn. */
  double most_before =
      fmax(group->wait + group->unsplit, own->wait + own->receives_wait + own->sends_wait);
  group->error = unsampled > 0 ? own->time : group->error;
  /* What is ruled out was thought to be for ranks that left an earlier call late. */
  estimate->blameless = fmax(estimate->blameless - fmax(group->wait - most, 0), 0);
  group->wait = fmin(group->wait, most);
  group->no_core = fmax(fmin(least, most) - group->wait, 0);
  group->unsplit = fmax(fmin(most_before, most) - group->wait - group->no_core, 0);
}

/* A rank without a core makes each other rank wait for that time at most. What the clock shows
 * beyond that is waiting too, with a cause that is not known. */
static void limit_to_loss(kp_estimate *estimate, double lost) {
  double shown = 0;
  for (uint32_t i = 0; i < estimate->group_count; i++) {
    shown += estimate->groups[i].no_core;
  }
  double excess = shown - (estimate->ranks - 1) * lost;
  for (uint32_t i = 0; excess > 0 && i < estimate->group_count; i++) {
    kp_call_group *group = &estimate->groups[i];
    double moved = group->no_core * excess / shown;
    group->no_core -= moved;
    group->wait += moved;
    estimate->blameless += moved;
  }
}

bool kp_check_by_host_clock(kp_estimate *estimate) {
  const kp_profile *profile = estimate->profile;
  kp_stat lost = kp_core_wait_of_ranks(profile);
  if (profile->head.ranks < profile->head.run_ranks ||
      !(kp_stat_max(&lost) >= LOSS_THAT_MATTERS * kp_wall_ns(profile))) {
    return true;
  }
  timed_calls *of_groups =
      calloc(estimate->group_count + kp_row_count(profile, KP_TABLE_NODES), sizeof *of_groups);
  if (!of_groups) {
    return false;
  }
  timed_calls *of_nodes = of_groups + estimate->group_count;
  kp_sampled_call call;
  for (uint32_t row = 0; row < kp_row_count(profile, estimate->tables.calls); row++) {
    if (kp_find_sampled_call(estimate, row, &call)) {
      add_call(estimate, &call, &of_groups[call.group - estimate->groups]);
      add_call(estimate, &call, &of_nodes[call.group->node]);
    }
  }
  for (uint32_t i = 0; i < estimate->group_count; i++) {
    kp_call_group *group = &estimate->groups[i];
    if (group->node != KP_NONE) {
      of_groups[i].time = (double)group->time.sum;
      of_nodes[group->node].time = kp_get_sum(profile, KP_NODE_TIME, group->node);
      narrow_bounds(estimate, group, &of_groups[i], &of_nodes[group->node]);
    }
  }
  free(of_groups);
  limit_to_loss(estimate, (double)lost.sum);
  return true;
}
