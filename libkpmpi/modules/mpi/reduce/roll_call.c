#include "libkpmpi/modules/mpi/reduce/roll_call.h"

#include <math.h>

/* In seconds. */
static const double SHORTEST_PAUSE = 100e-6;
static const double LONGEST_PAUSE = 20e-3;
static const double SHORTEST_LOOK_GAP = 2e-3;
static const double LOOK_GAP_PER_RANK = 1e-6; /* spares the file system in a large job */
/* Hosts give up one after the other, so that most find the "no" there and need not rename. */
static const double STAGGER_PER_RANK = 2e-6;
static const double LONGEST_STAGGER = 0.2;
/* A host that has reported ranks may not leave without the verdict, since a "go" would strand the
 * others. This is how long it goes on asking a file system that fails. */
static const double FAILURE_PATIENCE = 10;
static const double FAILURE_PAUSE = 0.25;

/* The first verdict on the board stays. */
static void post(const kp_roll_call *call, kp_verdict verdict) {
  uint32_t undecided = KP_UNDECIDED;
  atomic_compare_exchange_strong(&call->host->verdict, &undecided, verdict);
}

/* Once all ranks that have joined the board have arrived, one of them tells the meeting. A rank
 * that joins later leads to another report. Returns true on the rank that has told it. */
static bool report_host(const kp_roll_call *call) {
  uint32_t reported = atomic_load(&call->host->reported);
  uint32_t arrived = atomic_load(&call->host->arrived);
  if (arrived == reported || arrived < atomic_load(&call->host->joined) ||
      !atomic_compare_exchange_strong(&call->host->reported, &reported, arrived)) {
    return false;
  }
  kp_meeting_report_arrivals(call->meeting, reported, arrived - reported);
  return true;
}

/* Rank 0 alone counts, and so is the only one that can ask for a "go". */
static void look_at_meeting(const kp_roll_call *call) {
  if (call->rank == 0 && atomic_load(&call->host->reported) > 0 &&
      kp_meeting_count(call->meeting).ranks_arrived == call->size) {
    post(call, kp_meeting_decide(call->meeting, KP_GO));
  } else {
    post(call, kp_meeting_verdict(call->meeting));
  }
}

static void call_off(const kp_roll_call *call) {
  double give_up = call->clock->now() + FAILURE_PATIENCE;
  kp_verdict verdict = kp_meeting_verdict(call->meeting);
  if (verdict == KP_UNDECIDED) {
    verdict = kp_meeting_decide(call->meeting, KP_NO_GO);
  }
  while (verdict == KP_UNDECIDED && atomic_load(&call->host->reported) > 0 &&
         call->clock->now() < give_up) {
    call->clock->pause(FAILURE_PAUSE);
    verdict = kp_meeting_decide(call->meeting, KP_NO_GO);
  }
  post(call, verdict == KP_GO ? KP_GO : KP_NO_GO);
}

/* One rank of the host asks the meeting. The others do so only if it never comes back. */
static void run_out_of_time(const kp_roll_call *call, double now) {
  if (!call->meeting) {
    atomic_store(&call->host->found_alone, true);
    post(call, KP_NO_GO);
  } else if (!atomic_exchange(&call->host->calling_off, true) ||
             now > call->deadline + 2 * FAILURE_PATIENCE) {
    call_off(call);
  }
}

static void call_off_if_alone(const kp_roll_call *call) {
  if (kp_meeting_count(call->meeting).hosts_at_work <= 1) {
    atomic_store(&call->host->found_alone, true);
    call_off(call);
  }
}

bool kp_roll_call_take(const kp_roll_call *call) {
  kp_host_roll *host = call->host;
  if (atomic_fetch_add(&host->arrived, 1) + 1 == call->size) {
    post(call, KP_GO);
  }
  double start = call->clock->now();
  double deadline = call->meeting ? call->deadline : call->deadline_if_alone;
  deadline += fmin(LONGEST_STAGGER, STAGGER_PER_RANK * call->size) * call->rank / call->size;
  double next_look = start;
  double next_count = call->deadline_if_alone;
  bool has_reported = false;
  while (atomic_load(&host->verdict) == KP_UNDECIDED) {
    double now = call->clock->now();
    bool needs_other_hosts = call->meeting && atomic_load(&host->joined) < call->size;
    if (needs_other_hosts && report_host(call)) {
      has_reported = true;
    }
    if (needs_other_hosts && (has_reported || call->rank == 0) && now >= next_look) {
      look_at_meeting(call);
      double gap = fmax(SHORTEST_LOOK_GAP, LOOK_GAP_PER_RANK * call->size);
      next_look = call->clock->now() + fmax(gap, (now - start) / 8);
    } else if (now >= deadline) {
      run_out_of_time(call, now);
    } else if (has_reported && now >= next_count) {
      call_off_if_alone(call);
      next_count = INFINITY;
    }
    if (atomic_load(&host->verdict) == KP_UNDECIDED) {
      call->clock->pause(fmin(fmax((now - start) / 8, SHORTEST_PAUSE), LONGEST_PAUSE));
    }
  }
  return atomic_load(&host->verdict) == KP_GO;
}
