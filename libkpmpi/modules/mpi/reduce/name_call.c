#include "libkpmpi/modules/mpi/reduce/name_call.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

/* In seconds. */
static const double SHORTEST_PAUSE = 5e-3;
static const double PAUSE_PER_RANK = 500e-6;
/* Rank 0 says "go" by its own deadline or never, so this passes only if the launcher fails. */
static const double VERDICT_PATIENCE = 20;

typedef struct {
  char text[64];
} name;

static name name_of(const kp_name_call *call, const char *what, uint32_t rank) {
  name made;
  snprintf(made.text, sizeof made.text, "kpmpi.%" PRIx64 ".%s.%" PRIu32, call->launch_key, what,
           rank);
  return made;
}

static bool is_published(const kp_name_call *call, const char *what, uint32_t rank) {
  return call->names->is_published(name_of(call, what, rank).text);
}

/* A request that reports failure may have been carried out all the same. */
static bool publish(const kp_name_call *call, const char *what) {
  return call->names->publish(name_of(call, what, call->rank).text) ||
         is_published(call, what, call->rank);
}

/* Returns false if the deadline has passed. */
static bool pause_before(const kp_name_call *call, double deadline) {
  if (call->clock->now() >= deadline) {
    return false;
  }
  call->clock->pause(fmax(SHORTEST_PAUSE, PAUSE_PER_RANK * call->size));
  return true;
}

static bool await_rank(const kp_name_call *call, uint32_t rank) {
  while (!is_published(call, "here", rank)) {
    if (!pause_before(call, call->deadline)) {
      return false;
    }
  }
  return true;
}

static bool lead(const kp_name_call *call) {
  bool all_are_here = publish(call, "here");
  for (uint32_t rank = 1; all_are_here && rank < call->size; rank++) {
    all_are_here = await_rank(call, rank) && call->clock->now() < call->deadline;
  }
  if (all_are_here && publish(call, "go")) {
    return true;
  }
  publish(call, "no");
  return false;
}

/* A rank says that it is here only once it knows that rank 0 is there to give a verdict. */
static bool follow(const kp_name_call *call) {
  if (!await_rank(call, 0)) {
    return false;
  }
  publish(call, "here");
  double deadline = call->clock->now() + call->timeout + VERDICT_PATIENCE;
  while (!is_published(call, "go", 0)) {
    if (is_published(call, "no", 0) || !pause_before(call, deadline)) {
      return false;
    }
  }
  return true;
}

bool kp_name_call_take(const kp_name_call *call) {
  return call->rank == 0 ? lead(call) : follow(call);
}
