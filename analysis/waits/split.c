/* Splits the measured time of each MPI node and call site as its sampled meetings are split. */
#include <math.h>
#include <string.h>

#include "analysis/figures.h"
#include "analysis/status.h"
#include "analysis/waits/estimate.h"
#include "analysis/waits/without_core.h"

static bool starts_with(const char *name, const char *start) {
  return strncmp(name, start, strlen(start)) == 0;
}

static bool starts_with_any(const char *name, const char *const *starts) {
  while (*starts && !starts_with(name, *starts)) {
    starts++;
  }
  return *starts != NULL;
}

/* The others return whatever other ranks are doing. */
static bool can_wait(const char *name) {
  static const char *const look_local[] = {"MPI_Iprobe", "MPI_Improbe", "MPI_Intercomm", NULL};
  static const char *const local[] = {"MPI_I",      "MPI_Start", "MPI_Cancel", "MPI_Request_free",
                                      "MPI_Pready", "MPI_Mrecv", "MPI_Bsend",  "MPI_File_i",
                                      NULL};
  return starts_with_any(name, look_local) || !starts_with_any(name, local);
}

static void make_groups(kp_estimate *estimate) {
  const kp_profile *profile = estimate->profile;
  uint32_t nodes = kp_row_count(profile, KP_TABLE_NODES);
  for (uint32_t node = 0; node < nodes; node++) {
    bool waits =
        kp_node_kind(profile, node) == KP_KIND_MPI && can_wait(kp_node_label(profile, node));
    estimate->groups[node] = (kp_call_group){.time = kp_get_stat(profile, KP_NODE_TIME, node),
                                             .node = waits ? node : KP_NONE};
  }
  for (uint32_t row = 0; nodes + row < estimate->group_count; row++) {
    kp_call_group *whole =
        &estimate->groups[kp_row_key(profile, estimate->sites.call_sites, row).node];
    kp_stat time = kp_get_stat(profile, estimate->sites.site_time, row);
    estimate->groups[nodes + row] = (kp_call_group){.time = time, .node = whole->node};
    whole->time = kp_stat_subtract(whole->time, time, profile->head.ranks);
  }
}

bool kp_find_sampled_call(const kp_estimate *estimate, uint32_t row, kp_sampled_call *call) {
  const kp_profile *profile = estimate->profile;
  kp_key key = kp_row_key(profile, estimate->tables.calls, row);
  uint32_t meeting = kp_meeting_of(estimate, estimate->tables.calls, row);
  if (meeting == KP_NONE || estimate->groups[key.node].node == KP_NONE) {
    return false;
  }
  uint32_t site =
      kp_row_find(profile, estimate->sites.call_sites, (kp_key){key.node, key.label, 0});
  uint32_t group = site == KP_NONE ? key.node : kp_row_count(profile, KP_TABLE_NODES) + site;
  *call = (kp_sampled_call){.group = &estimate->groups[group],
                            .meeting = &estimate->meetings[meeting],
                            .meeting_row = meeting,
                            .count = kp_cell_of(estimate, estimate->tables.call_count, row),
                            .time = kp_cell_of(estimate, estimate->tables.call_time, row)};
  return true;
}

static void scale_groups(kp_estimate *estimate) {
  kp_sampled_call call;
  for (uint32_t row = 0; row < kp_row_count(estimate->profile, estimate->tables.calls); row++) {
    if (kp_find_sampled_call(estimate, row, &call)) {
      kp_sample_total_add(&call.group->sampled, call.meeting->weight,
                          call.meeting->share * call.time);
    }
  }
  for (kp_call_group *group = estimate->groups; group < estimate->groups + estimate->group_count;
       group++) {
    if (group->node != KP_NONE) {
      double time = (double)group->time.sum;
      group->scale = kp_scale_to(&group->sampled, time);
      group->unsplit = fmax(time - group->sampled.certain - group->scale * group->sampled.drawn, 0);
    }
  }
}

/* Where cores were short, a rank's call can be long because it had no core with which to leave it.
 * Only the host's clock tells that from waiting, and only in a tight collective. */
static bool may_have_left_late(const kp_estimate *estimate, uint32_t meeting) {
  bool is_timed = kp_is_of_type(estimate, meeting, KP_MEETING_TIGHT) &&
                  kp_cell_of(estimate, estimate->tables.last_entered, meeting) > 0;
  return estimate->cores_were_short && !is_timed;
}

/* Of all collectives: the waiting that work is charged with, and the most that it can explain. */
typedef struct {
  double charged;
  double due_to_work;
} collective_sums;

static void add_collective(kp_estimate *estimate, const kp_sampled_call *call,
                           collective_sums *sums) {
  double weight = kp_weight_of_call(call);
  double transfer = fmin(call->count * call->meeting->transfer, call->time);
  double wait = weight * (call->time - transfer);
  double blameless = call->meeting->blameless * wait;
  double doubtful = may_have_left_late(estimate, call->meeting_row) ? blameless : 0;
  call->group->unsplit +=
      weight * fmin(call->count * call->meeting->without_core, transfer) + doubtful;
  call->group->wait += wait - doubtful;
  call->group->collective_transfer += weight * transfer;
  call->meeting->direct += call->meeting->explained * wait;
  estimate->blameless += blameless - doubtful;
  sums->charged += wait - blameless;
  sums->due_to_work += weight * call->count * call->meeting->due_to_work;
}

/* The share of a drawn call that is waiting lies between 0 and 1, so it deviates by at most a half.
 * What the sample lacks of the measured time may also be of another kind than what it has. And
 * ranks leave a collective at different times if MPI moves other messages in it, which shifts the
 * split. */
static void set_errors(kp_estimate *estimate) {
  double in_collectives = kp_messages_in_collectives(estimate);
  for (uint32_t i = 0; i < estimate->group_count; i++) {
    kp_call_group *group = &estimate->groups[i];
    double by_chance = group->scale * sqrt(group->sampled.variance);
    double lacking = (group->scale - 1) * group->sampled.drawn;
    group->error = fmax(fmax(by_chance, lacking), fmin(in_collectives, group->collective_transfer));
  }
}

static void add_up(kp_estimate *estimate) {
  estimate->wait = estimate->unsplit = estimate->error = estimate->in_threads = 0;
  for (const kp_call_group *group = estimate->groups;
       group < estimate->groups + estimate->group_count; group++) {
    if (group->node != KP_NONE && estimate->on_main_thread[group->node]) {
      estimate->wait += group->wait;
      estimate->unsplit += group->unsplit + group->no_core;
      estimate->error = hypot(estimate->error, group->error);
    } else if (group->node != KP_NONE) {
      estimate->in_threads += (double)group->time.sum;
    }
  }
}

/* Once messages have waited for a delay, the ranks reach the next collective together. If they
 * still wait there, and cores were short, the same delay must not be charged for that too. */
static void charge_delays_once(kp_estimate *estimate, const collective_sums *collectives) {
  if (estimate->cores_were_short) {
    double in_messages = estimate->wait - estimate->blameless - collectives->charged;
    double left = fmax(collectives->due_to_work - in_messages, 0);
    estimate->blameless += fmax(collectives->charged - left, 0);
  }
}

/* The other ranks' time in MPI beyond that of the busiest rank, as far as it had more work. */
static double wait_for_busiest_rank(const kp_estimate *estimate) {
  const kp_profile *profile = estimate->profile;
  kp_stat useful = kp_get_stat(profile, estimate->tables.useful, 0);
  uint32_t busiest = kp_rank_row(profile, useful.max_rank);
  if (busiest == KP_NONE || profile->unknown[KP_RANK_MPI]) {
    return 0;
  }
  double in_mpi = kp_get_sum(profile, estimate->tables.elapsed, 0) - (double)useful.sum -
                  kp_cell_of(estimate, estimate->tables.spinning, 0);
  return fmin(in_mpi - estimate->ranks * kp_cell_of(estimate, KP_RANK_MPI, busiest),
              estimate->ranks * (double)useful.max - (double)useful.sum) -
         estimate->ranks * kp_uneven_time_without_core(profile);
}

/* The waiting that a group may have beyond what its sample shows. A sample of a large job's
 * messages can miss the one rank that all are waiting for. */
static double hidden_wait(const kp_estimate *estimate, const kp_call_group *group) {
  if (group->node == KP_NONE || !estimate->on_main_thread[group->node]) {
    return 0;
  }
  double above_least = (double)group->time.sum - estimate->ranks * kp_stat_min(&group->time);
  double hidden = fmax(above_least - group->wait, 0);
  return group->calls > 0 && group->sampled.drawn > 0 ? hidden : fmin(hidden, group->unsplit);
}

static void add_hidden(kp_estimate *estimate) {
  double missing = estimate->must_wait - estimate->wait;
  double room = 0;
  for (uint32_t i = 0; i < estimate->group_count; i++) {
    room += hidden_wait(estimate, &estimate->groups[i]);
  }
  for (uint32_t i = 0; missing > 0 && room > 0 && i < estimate->group_count; i++) {
    kp_call_group *group = &estimate->groups[i];
    double more = fmin(missing / room, 1) * hidden_wait(estimate, group);
    group->wait += more;
    estimate->from_totals += group->calls > 0 ? 0 : more;
    group->unsplit = fmax(group->unsplit - more, 0);
  }
}

/* It follows add_hidden: the totals cannot show this time to be waiting, since a transfer can go on
 * beside the busiest rank's work. */
static void leave_doubt_unsplit(kp_estimate *estimate) {
  for (uint32_t i = 0; i < estimate->group_count; i++) {
    kp_call_group *group = &estimate->groups[i];
    group->unsplit = fmax(group->unsplit, group->may_wait - group->wait);
  }
}

/* A rank that is missing may be the one that the others waited for. */
static void keep_within_time(kp_estimate *estimate) {
  const kp_head *head = &estimate->profile->head;
  for (kp_call_group *group = estimate->groups; group < estimate->groups + estimate->group_count;
       group++) {
    double time = group->node == KP_NONE || head->run_ranks == 1 ? 0 : (double)group->time.sum;
    group->wait = fmin(group->wait, time);
    group->unsplit =
        fmin(head->ranks < head->run_ranks ? time : group->unsplit, time - group->wait);
  }
}

bool kp_split_calls(kp_estimate *estimate) {
  make_groups(estimate);
  scale_groups(estimate);
  collective_sums collectives = {0};
  kp_sampled_call call;
  for (uint32_t row = 0; row < kp_row_count(estimate->profile, estimate->tables.calls); row++) {
    if (kp_find_sampled_call(estimate, row, &call) && !kp_is_message(estimate, call.meeting_row)) {
      add_collective(estimate, &call, &collectives);
    }
  }
  set_errors(estimate);
  kp_split_messages(estimate);
  kp_limit_by_host_clock(estimate);
  add_up(estimate);
  charge_delays_once(estimate, &collectives);
  kp_add_turn_taking(estimate);
  add_up(estimate);
  estimate->must_wait = wait_for_busiest_rank(estimate);
  add_hidden(estimate);
  leave_doubt_unsplit(estimate);
  keep_within_time(estimate);
  if (!kp_check_by_host_clock(estimate)) {
    return false;
  }
  add_up(estimate);
  return true;
}
