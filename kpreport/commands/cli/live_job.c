#include "kpreport/commands/cli/live_job.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "formats/kpt/run_folder.h"
#include "kpreport/base/seconds.h"
#include "kpreport/load/live_folder.h"

static const double default_timeout_s = 2 * KP_LOOK_INTERVAL_SECONDS;
static const double poll_s = 0.25;

/* By this time each host that is alive has seen a request and answered it. */
static const double answer_time_s = KP_LOOK_INTERVAL_SECONDS + 1;

/* A job takes its first snapshot within a second. */
static const double first_snapshot_s = 1.5;

const kp_option kp_live_options[] = {
    {"timeout", "SECONDS", "Wait at most this long for the ranks to answer (default 6).", 0}, {0}};

void kp_sleep_seconds(double seconds) {
  double whole = 0;
  double fraction = modf(seconds, &whole);
  nanosleep(&(struct timespec){(time_t)whole, (long)(fraction * 1e9)}, NULL);
}

bool kp_live_job_open(kp_live_job *job, const kp_args *args) {
  *job = (kp_live_job){.timeout_s = default_timeout_s,
                       .narrowing = {.focus = kp_arg(args, "focus"),
                                     .ignore = kp_arg(args, "ignore"),
                                     .ranks = kp_arg(args, "ranks")}};
  if (args->path_count > 1) {
    kp_complain("%s takes one PATH", args->command->name);
    return false;
  }
  if (!kp_arg_number(args, "timeout", 0, 86400, &job->timeout_s)) {
    return false;
  }
  kp_error error;
  const char *path = args->paths[0];
  job->path = kp_find_live_run(path, &error);
  if (!job->path && kp_folder_is_blank(path ? path : kp_output_folder())) {
    kp_sleep_seconds(first_snapshot_s);
    job->path = kp_find_live_run(path, &error);
  }
  if (!job->path) {
    kp_complain("%s", error.text);
  }
  return job->path != NULL;
}

void kp_live_job_close(kp_live_job *job) {
  kp_look_free(&job->before);
  kp_look_free(&job->after);
  free(job->path);
}

/* Ranks that have never saved may not run Kokkos at all, so they get only the usual time. */
static bool all_have_answered(const kp_live_job *job) {
  const kp_profile *profile = job->after.profile;
  if (!profile) {
    return false;
  }
  size_t silent = 0;
  free(kp_silent_ranks(&job->before, &job->after, &silent));
  bool lacks_ranks = profile->head.ranks < profile->head.run_ranks && !job->narrowing.ranks;
  return kp_look_is_final(&job->after) ||
         (silent == 0 && (!lacks_ranks || job->waited_s >= answer_time_s));
}

/* A job that ends just then removes files that were about to be read, so there are two tries. */
static bool look_again(kp_live_job *job) {
  for (int tries = 0; tries < 2; tries++) {
    kp_look_free(&job->after);
    if (kp_look_take(&job->after, job->path, job->narrowing)) {
      return true;
    }
  }
  return false;
}

/* Reading a large run takes long and burdens the file system, so it is done less often. */
static bool await_answer(kp_live_job *job) {
  double asked = kp_seconds_on(CLOCK_MONOTONIC);
  double pause_s = poll_s;
  do {
    kp_sleep_seconds(fmin(pause_s, job->timeout_s - job->waited_s));
    job->waited_s = kp_seconds_on(CLOCK_MONOTONIC) - asked;
    if (!look_again(job)) {
      return false;
    }
    pause_s = fmax(poll_s, 2 * (kp_seconds_on(CLOCK_MONOTONIC) - asked - job->waited_s));
  } while (!all_have_answered(job) && job->waited_s < job->timeout_s);
  job->waited_s = kp_seconds_on(CLOCK_MONOTONIC) - asked;
  return true;
}

bool kp_live_job_ask(kp_live_job *job) {
  kp_look_free(&job->before);
  kp_look_free(&job->after);
  job->waited_s = 0;
  if (!kp_look_take(&job->after, job->path, job->narrowing)) {
    return false;
  }
  job->was_asked = !kp_look_is_final(&job->after) && kp_request_snapshot(job->path, &job->obstacle);
  bool ok = true;
  if (job->was_asked) {
    job->before = job->after;
    job->after = (kp_look){0};
    ok = await_answer(job);
    kp_withdraw_request();
  }
  if (ok && !job->after.profile) {
    kp_complain("%s: the job has saved no profile, and %s", job->path,
                job->was_asked ? "does not answer" : "cannot be asked for one");
    return false;
  }
  return ok;
}
