#include "libkpmpi/modules/mpi/reduce/roll_call.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FAN_OUT = 16, PUBLISH_TRIES = 5 };

#define EVERYONE "all"
#define ANNOUNCED "1"

/* In seconds. */
static const double LATE_LIMIT = 3600;
static const double LEAST_TIMEOUT = 0.1;
static const double LEAST_VERDICT_TIMEOUT = 20;
static const double ELECTION_PAUSE = 0.2;
static const double USUAL_WAIT = 10e-3; /* pauses grow only after it */
/* A launcher answers all ranks from one thread, so pauses grow with the number that are asking. */
static const double FIRST_PAUSE_PER_ASKER = 50e-6;
static const double LAST_PAUSE_PER_ASKER = 1e-3;
static const double LEAST_LAST_PAUSE = 0.25;
/* A few ranks share their cores with it, and a request costs both sides about this much. */
static const double REQUEST = 125e-6;
enum { FEW_ASKERS = 8 };

typedef struct {
  char text[KP_NAME_SIZE];
} name;

/* A wait for one name. It lasts beyond the timeout only while `sign` reads `promise`. */
typedef struct {
  name wanted;
  name sign;
  const char *promise;
  double timeout;
  double deadline;
  uint32_t askers;
} waiting;

static double larger(double a, double b) { return a > b ? a : b; }
static double smaller(double a, double b) { return a < b ? a : b; }

static name job_name(const kp_roll_call *call, const char *what, uint32_t rank) {
  name made;
  snprintf(made.text, sizeof made.text, "kpmpi.%" PRIx64 ".%s.%" PRIu32, call->job, what, rank);
  return made;
}

static name call_name(const kp_roll_call *call, const char *what, uint32_t rank) {
  name made;
  snprintf(made.text, sizeof made.text, "kpmpi.%s.%s.%" PRIu32, call->token, what, rank);
  return made;
}

static bool reads(const kp_roll_call *call, name which, const char *expected) {
  char value[KP_VALUE_SIZE];
  return call->names->look_up(which.text, value) && strcmp(value, expected) == 0;
}

/* Some services refuse a name that an earlier program of the job left behind. */
static bool publish_afresh(const kp_roll_call *call, name which, const char *value) {
  char stale[KP_VALUE_SIZE];
  if (call->names->publish(which.text, value)) {
    return true;
  }
  if (!call->names->look_up(which.text, stale)) {
    return false;
  }
  call->names->unpublish(which.text, stale);
  return call->names->publish(which.text, value);
}

static double pause_after(double waited, uint32_t askers) {
  double first = larger(FIRST_PAUSE_PER_ASKER * askers, REQUEST * smaller(askers, FEW_ASKERS));
  double last = larger(LAST_PAUSE_PER_ASKER * askers, LEAST_LAST_PAUSE);
  return smaller(larger((waited - USUAL_WAIT) / 4, first), last);
}

/* The sign is read every half timeout, and has to stay away for another half to end the wait: one
 * look-up may fail, and an announcement is away for a moment when its rank enters MPI_Finalize. */
static bool await(const kp_roll_call *call, const waiting *wait, char value[KP_VALUE_SIZE]) {
  const kp_names *names = call->names;
  double half = wait->timeout / 2;
  double start = names->now();
  double due = start + half;
  enum { UNREAD, SEEN, MISSED } sign = UNREAD;
  while (!names->look_up(wait->wanted.text, value)) {
    double now = names->now();
    if (now >= due || sign == MISSED) {
      bool seen = reads(call, wait->sign, wait->promise);
      if (now > wait->deadline || (!seen && sign == MISSED && now >= due)) {
        return names->look_up(wait->wanted.text, value);
      }
      due = seen || sign != MISSED ? now + half : due;
      sign = seen ? SEEN : MISSED;
    }
    double pause = pause_after(now - start, wait->askers);
    names->pause(sign == SEEN ? pause : smaller(pause, due - now));
  }
  return true;
}

static double late_limit(const kp_roll_call *call) { return larger(call->timeout, LATE_LIMIT); }

static waiting wait_for_rank(const kp_roll_call *call, uint32_t rank, name wanted) {
  return (waiting){.wanted = wanted,
                   .sign = job_name(call, "here", rank),
                   .promise = ANNOUNCED,
                   .timeout = larger(call->timeout, LEAST_TIMEOUT),
                   .deadline = call->names->now() + late_limit(call),
                   .askers = call->size};
}

/* Having signed in, a rank may not leave while rank 0 can still say "go", which would strand the
 * others. Rank 0 keeps the call open until all have heard a "go", and decides long before this
 * deadline, so only a call that is gone ends this wait. */
static bool await_verdict(const kp_roll_call *call, char verdict[KP_VALUE_SIZE]) {
  waiting wait = {.wanted = call_name(call, "verdict", 0),
                  .sign = job_name(call, "open", 0),
                  .promise = call->token,
                  .timeout = larger(call->timeout, LEAST_VERDICT_TIMEOUT),
                  .deadline = call->names->now() + 3 * late_limit(call),
                  .askers = call->size};
  call->names->pause(pause_after(0, wait.askers));
  return await(call, &wait, verdict);
}

/* EVERYONE if all ranks beneath this one have signed in, else the number of one that has not. */
static void count_children(const kp_roll_call *call, char answer[KP_VALUE_SIZE]) {
  uint64_t first = (uint64_t)call->rank * FAN_OUT + 1;
  double deadline = call->names->now() + late_limit(call);
  memcpy(answer, EVERYONE, sizeof EVERYONE);
  for (uint32_t i = 0; i < FAN_OUT && first + i < call->size && !strcmp(answer, EVERYONE); i++) {
    uint32_t child = (uint32_t)first + i;
    waiting wait = wait_for_rank(call, child, call_name(call, "in", child));
    wait.deadline = deadline;
    wait.askers = call->size / FAN_OUT + 1;
    if (!await(call, &wait, answer)) {
      snprintf(answer, KP_VALUE_SIZE, "%" PRIu32, child);
    }
  }
}

static kp_roll_result result_of(const char *answer, bool speaker) {
  return (kp_roll_result){strcmp(answer, EVERYONE) == 0 ? KP_ROLL_GO : KP_ROLL_MISSING,
                          (uint32_t)strtoul(answer, NULL, 10), speaker};
}

static kp_roll_result lead(kp_roll_call *call) {
  char verdict[KP_VALUE_SIZE];
  count_children(call, verdict);
  /* A publish that reports failure may have happened all the same. */
  name which = call_name(call, "verdict", 0);
  for (int tries = 0; tries < PUBLISH_TRIES; tries++) {
    if (call->names->publish(which.text, verdict) || reads(call, which, verdict)) {
      return result_of(verdict, true);
    }
    call->names->pause(LEAST_LAST_PAUSE);
  }
  return (kp_roll_result){KP_ROLL_NO_SERVICE, 0, true};
}

/* Without rank 0, the rank whose claim the service holds after a pause speaks. */
static bool elect_speaker(const kp_roll_call *call) {
  name which = job_name(call, "speaker", 0);
  char claim[KP_VALUE_SIZE];
  if (call->names->look_up(which.text, claim)) {
    return false;
  }
  snprintf(claim, sizeof claim, "%" PRIu32, call->rank);
  if (!call->names->publish(which.text, claim)) {
    return false;
  }
  call->names->pause(ELECTION_PAUSE);
  return reads(call, which, claim);
}

static kp_roll_result follow(kp_roll_call *call) {
  char answer[KP_VALUE_SIZE];
  waiting wait = wait_for_rank(call, 0, job_name(call, "open", 0));
  if (!await(call, &wait, call->token)) {
    return (kp_roll_result){KP_ROLL_MISSING, 0, elect_speaker(call)};
  }
  /* A verdict without this rank is a "no", or that of an earlier program that died. */
  if (call->names->look_up(call_name(call, "verdict", 0).text, answer)) {
    return (kp_roll_result){KP_ROLL_MISSING, 0, false};
  }
  count_children(call, answer);
  call->names->publish(call_name(call, "in", call->rank).text, answer);
  if (strcmp(answer, EVERYONE) != 0) {
    return result_of(answer, false);
  }
  /* A publish that reported failure may have reached the parent. If it did not, the announcement's
   * going away ends the parent's wait. */
  call->signed_in = true;
  kp_roll_withdraw(call);
  return await_verdict(call, answer) ? result_of(answer, false)
                                     : (kp_roll_result){KP_ROLL_MISSING, 0, false};
}

void kp_roll_announce(kp_roll_call *call) {
  call->announced =
      call->announced || publish_afresh(call, job_name(call, "here", call->rank), ANNOUNCED);
}

void kp_roll_withdraw(kp_roll_call *call) {
  if (call->announced) {
    call->names->unpublish(job_name(call, "here", call->rank).text, ANNOUNCED);
    call->announced = false;
  }
}

void kp_roll_arrive(kp_roll_call *call) {
  if (call->rank == 0) {
    snprintf(call->token, sizeof call->token, "%" PRIx64, call->random);
    call->opened = publish_afresh(call, job_name(call, "open", 0), call->token);
  } else {
    kp_roll_announce(call);
  }
}

kp_roll_result kp_roll_take(kp_roll_call *call) {
  if (call->rank == 0 ? !call->opened : !call->announced) {
    return (kp_roll_result){KP_ROLL_NO_SERVICE, call->rank, call->rank == 0};
  }
  return call->rank == 0 ? lead(call) : follow(call);
}

/* A "no" stays for the ranks that have yet to read it. It is named by the token, so no later
 * program asks for it. */
void kp_roll_close(kp_roll_call *call, kp_roll_result result) {
  const kp_names *names = call->names;
  kp_roll_withdraw(call);
  if (call->signed_in) {
    names->unpublish(call_name(call, "in", call->rank).text, EVERYONE);
  }
  if (call->rank != 0 || !call->token[0]) {
    return;
  }
  names->unpublish(job_name(call, "open", 0).text, call->token);
  if (result.outcome == KP_ROLL_GO) {
    names->unpublish(call_name(call, "verdict", 0).text, EVERYONE);
  } else {
    /* Ranks that come later find no call, and need not say so again. */
    names->publish(job_name(call, "speaker", 0).text, "0");
  }
}
