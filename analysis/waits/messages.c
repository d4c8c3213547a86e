/* Splits the sampled point-to-point calls. The two ends of a message share no clock, so all follows
 * from how long each worked before it, and how long each spent in MPI. */
#include <math.h>

#include "analysis/waits/estimate.h"

/* A slow network takes 10 us for a message and moves 200 MB/s for each rank, and none is more than
 * ten times slower than that. */
enum { SLOW_NS_A_MESSAGE = 10000, SLOW_NS_A_BYTE = 5, SLOWEST_NETWORK = 10 };

/* Where cores are short, a rank waits about this long for its next turn on one. */
enum { TURN_ON_CORE_NS = 10000000 };

/* Ranks leave a call at slightly different times, so their later times never match exactly. */
static const double NEARLY = 0.9;

static double at_own_end(const kp_estimate *estimate, const kp_sampled_call *call,
                         kp_metric metric) {
  return kp_cell_of(estimate, metric, call->meeting_row);
}

static double at_other_end(const kp_estimate *estimate, const kp_sampled_call *call,
                           kp_metric metric) {
  return kp_cell_of(estimate, metric, call->meeting->partner);
}

static bool find_message(const kp_estimate *estimate, uint32_t row, kp_sampled_call *call) {
  return kp_find_sampled_call(estimate, row, call) && kp_is_message(estimate, call->meeting_row);
}

static double within(double time, const kp_sampled_call *call) {
  return fmin(fmax(time, 0), call->time);
}

/* By how much a call outlasts the other end's time in MPI with the message. A call that ends more
 * messages than the other end's can serve them one after another. */
static double time_alone(const kp_estimate *estimate, const kp_sampled_call *call) {
  const kp_wait_tables *tables = &estimate->tables;
  double together = at_other_end(estimate, call, tables->duration) +
                    at_other_end(estimate, call, tables->other_calls);
  double turns = at_own_end(estimate, call, tables->sharers) /
                 fmax(at_other_end(estimate, call, tables->sharers), 1);
  return call->time - fmax(turns, 1) * together;
}

/* The rank's time in other MPI calls since the interval began. A send's interval lacks the calls
 * after its posting, unless it has the work after it too. */
static double time_in_earlier_calls(const kp_estimate *estimate, const kp_sampled_call *call) {
  const kp_wait_tables *tables = &estimate->tables;
  bool ends_at_posting = kp_is_of_type(estimate, call->meeting_row, KP_MEETING_SEND) &&
                         at_own_end(estimate, call, tables->posted) == 0;
  return at_own_end(estimate, call, tables->earlier_calls) +
         (ends_at_posting ? at_own_end(estimate, call, tables->other_calls) : 0);
}

/* What the group's calls take on a rank that comes later than the other end, if any does. */
static double transfer_of_late_rank(const kp_call_group *group) {
  return group->late_time / group->late_weight;
}

/* The least of the other end's delay that this rank has already spent in those calls. */
static double delay_spent_earlier(const kp_estimate *estimate, const kp_sampled_call *call) {
  return fmax(time_in_earlier_calls(estimate, call) -
                  at_other_end(estimate, call, estimate->tables.earlier_calls),
              0);
}

/* How much longer the call is than on a rank that comes later than the other end. */
static double time_beyond_late_rank(const kp_sampled_call *call) {
  return call->group->late_weight > 0 ? call->time - transfer_of_late_rank(call->group) : 0;
}

/* The rank may have waited for a late posting in an earlier call already, or have worked meanwhile.
 * That much of the delay counts only as far as the lengths of the calls confirm it. */
static double wait_for_posting(const kp_estimate *estimate, const kp_sampled_call *call) {
  const kp_wait_tables *tables = &estimate->tables;
  double late = call->meeting->posted_later;
  double certain = late - time_in_earlier_calls(estimate, call) -
                   at_own_end(estimate, call, tables->posted) -
                   at_own_end(estimate, call, tables->sent);
  double confirmed = fmax(time_alone(estimate, call), time_beyond_late_rank(call));
  return within(fmax(certain, fmin(late - delay_spent_earlier(estimate, call), confirmed)), call);
}

/* After both have posted, MPI may need the other end's next call to move the message. It does if
 * the call takes longer than it does on a rank that comes last. */
static double wait_for_next_call(const kp_estimate *estimate, const kp_sampled_call *call) {
  double longer = fmin(time_beyond_late_rank(call), time_alone(estimate, call));
  double late =
      call->meeting->came_later - at_own_end(estimate, call, estimate->tables.other_calls);
  return within(fmin(late, longer), call);
}

/* The most that a call may have waited, as far as its two ends show it. Where the other end was
 * outside MPI, the network may have moved the message, or MPI may have waited for that rank. Its
 * time in MPI may also have come only after its work, if the call lasts as long as that. */
static double most_wait(const kp_estimate *estimate, const kp_sampled_call *call) {
  const kp_wait_tables *tables = &estimate->tables;
  const kp_judged_meeting *meeting = call->meeting;
  double sharers = fmax(at_own_end(estimate, call, tables->sharers), 1);
  double alone = time_alone(estimate, call) - sharers * SLOW_NS_A_MESSAGE;
  double covered = delay_spent_earlier(estimate, call);
  double for_work = meeting->came_later - covered;
  if (call->time < NEARLY * for_work) {
    for_work = meeting->posted_later - covered;
  }
  return within(fmax(alone, for_work), call);
}

/* The part of a call for a single message that even a slow network would not need for it. */
static double time_beyond_size(const kp_estimate *estimate, const kp_sampled_call *call) {
  const kp_wait_tables *tables = &estimate->tables;
  double slow = SLOW_NS_A_MESSAGE + SLOW_NS_A_BYTE * at_own_end(estimate, call, tables->bytes);
  return at_own_end(estimate, call, tables->sharers) == 1 ? call->time - slow : 0;
}

/* The latest that the other end can have come, if it also waited in MPI itself. That is in earlier
 * calls or, if its interval began with the message before, in that one's call, which is taken to be
 * as long as this one's. */
static double latest_arrival(const kp_estimate *estimate, const kp_sampled_call *call) {
  const kp_wait_tables *tables = &estimate->tables;
  bool is_adrift = at_other_end(estimate, call, tables->adrift) > 0;
  return call->meeting->posted_later - time_in_earlier_calls(estimate, call) +
         at_other_end(estimate, call, tables->earlier_calls) +
         (is_adrift ? at_other_end(estimate, call, tables->duration) : 0);
}

/* A call that ends several messages may have waited for another one than that in the sample. */
static double most_wait_for_posting(const kp_estimate *estimate, const kp_sampled_call *call) {
  bool stands_for_others =
      call->meeting->share < 1 && !kp_spans_collective(estimate, call->meeting_row);
  return stands_for_others ? call->time : within(latest_arrival(estimate, call), call);
}

/* The part of the waiting whose cause the two ends' lists of work can show. They do not match if
 * the work while a send was open is on the receiver's list alone. */
static double listed_wait(const kp_judged_meeting *meeting, double wait) {
  return meeting->came_later >= NEARLY * meeting->extra_work
             ? fmin(wait, fmax(meeting->extra_work, 0))
             : 0;
}

/* `delays` collects the extra work of late ranks. Each of a late rank's peers sees a part of it. */
static void add_message(kp_estimate *estimate, const kp_sampled_call *call,
                        kp_sample_total *delays) {
  const kp_wait_tables *tables = &estimate->tables;
  kp_call_group *group = call->group;
  kp_judged_meeting *meeting = call->meeting;
  double weight = kp_weight_of_call(call);
  double direct = fmax(wait_for_posting(estimate, call), wait_for_next_call(estimate, call));
  group->may_wait +=
      weight * fmax(fmax(most_wait(estimate, call), time_beyond_size(estimate, call)), direct);
  /* No delay is passed on to a send whose receive was posted in time. */
  if (direct == 0 && kp_is_of_type(estimate, call->meeting_row, KP_MEETING_SEND) &&
      at_other_end(estimate, call, tables->posted) > 0 && latest_arrival(estimate, call) <= 0 &&
      at_own_end(estimate, call, tables->sharers) <= 1) {
    return;
  }
  meeting->direct += weight * listed_wait(meeting, direct);
  group->wait += weight * direct;
  group->calls += weight;
  double unsplit = fmin(meeting->without_core, call->time - direct);
  double undecided = call->time - direct - unsplit;
  group->unsplit += weight * unsplit;
  group->undecided += weight * undecided;
  group->may_be_passed_on += weight * fmax(most_wait_for_posting(estimate, call) - direct, 0);
  group->shorter_time += weight * fmin(undecided, at_other_end(estimate, call, tables->duration));
  if (meeting->came_later > 0) {
    kp_sample_total_add(delays, meeting->weight,
                        meeting->came_later /
                            fmax(at_other_end(estimate, call, tables->sharers), 1));
  }
}

/* A rank can be late because it waited for another. That shows as calls that take longer than they
 * do on a rank that comes late itself. */
static double seems_passed_on(const kp_call_group *group) {
  double transfer =
      group->late_weight > 0 ? group->calls * transfer_of_late_rank(group) : group->shorter_time;
  return fmin(fmax(group->undecided - transfer, 0), group->may_be_passed_on);
}

/* A delay makes each other rank wait at most once. Beyond that, long calls are uneven transfers.
 * `direct` is the part of that which the late ranks' own peers have had. */
static void add_passed_on(kp_estimate *estimate, const kp_sample_total *delays, double direct) {
  double room =
      (estimate->ranks - 1) * (delays->certain + delays->drawn + 2 * sqrt(delays->variance)) -
      direct;
  double seeming = 0;
  for (uint32_t i = 0; i < estimate->group_count; i++) {
    seeming += seems_passed_on(&estimate->groups[i]);
  }
  for (uint32_t i = 0; seeming > 0 && room > 0 && i < estimate->group_count; i++) {
    kp_call_group *group = &estimate->groups[i];
    group->passed_on = fmin(room / seeming, 1) * seems_passed_on(group);
    group->wait += group->passed_on;
    group->undecided -= group->passed_on;
  }
}

void kp_split_messages(kp_estimate *estimate) {
  uint32_t rows = kp_row_count(estimate->profile, estimate->tables.calls);
  kp_sampled_call call;
  for (uint32_t row = 0; row < rows; row++) {
    if (find_message(estimate, row, &call) && call.meeting->came_later < 0) {
      double weight =
          kp_weight_of_call(&call) * call.meeting->came_later * call.meeting->came_later;
      call.group->late_weight += weight;
      call.group->late_time += weight * call.time;
    }
  }
  kp_sample_total delays = {0};
  double direct = 0;
  for (uint32_t row = 0; row < rows; row++) {
    if (find_message(estimate, row, &call)) {
      add_message(estimate, &call, &delays);
      direct += kp_weight_of_call(&call) * within(call.meeting->came_later, &call);
    }
  }
  add_passed_on(estimate, &delays, direct);
}

double kp_messages_in_collectives(const kp_estimate *estimate) {
  const kp_wait_tables *tables = &estimate->tables;
  double time = 0;
  kp_sampled_call call;
  for (uint32_t row = 0; row < kp_row_count(estimate->profile, tables->calls); row++) {
    if (find_message(estimate, row, &call) && kp_spans_collective(estimate, call.meeting_row)) {
      time +=
          call.meeting->weight * fmin(SLOW_NS_A_BYTE * at_own_end(estimate, &call, tables->bytes),
                                      at_own_end(estimate, &call, tables->other_calls));
    }
  }
  return time;
}

/* The time for all messages of the run, at both of their ends. */
static double time_of_messages(const kp_estimate *estimate, double a_message, double a_byte) {
  const kp_wait_tables *tables = &estimate->tables;
  double time = 0;
  for (uint32_t row = 0; row < kp_row_count(estimate->profile, tables->peers); row++) {
    time += a_message * kp_cell_of(estimate, tables->peer_messages, row) +
            a_byte * kp_cell_of(estimate, tables->peer_bytes, row);
  }
  return 2 * time;
}

/* Ranks that work in turn, as in a ping-pong, have equal work and equally long calls, just as with
 * slow messages. Only the size of the messages tells the two apart. A message also takes long if
 * its rank has no core with which to pass it on. */
void kp_add_turn_taking(kp_estimate *estimate) {
  double undecided = 0;
  for (uint32_t i = 0; i < estimate->group_count; i++) {
    undecided += estimate->groups[i].undecided;
  }
  double slow = time_of_messages(estimate, SLOW_NS_A_MESSAGE, SLOW_NS_A_BYTE);
  double turns = estimate->cores_were_short ? time_of_messages(estimate, TURN_ON_CORE_NS, 0) : 0;
  double wait = fmax(undecided - SLOWEST_NETWORK * slow - turns, 0);
  for (uint32_t i = 0; undecided > slow && i < estimate->group_count; i++) {
    kp_call_group *group = &estimate->groups[i];
    group->wait += wait * group->undecided / undecided;
    group->unsplit += (undecided - slow - wait) * group->undecided / undecided;
  }
}
