/* kpreport snapshot: has a running job save its profile now. */
#include <stdlib.h>

#include "analysis/line.h"
#include "formats/base/units.h"
#include "kpreport/commands/cli/live_job.h"
#include "kpreport/commands/cli/output.h"

enum { LIST_WIDTH = 60 };

static int complain_of_silence(const kp_live_job *job, const uint32_t *ranks, size_t count) {
  kp_figure waited = kp_duration(job->waited_s * 1e9);
  if (count == job->after.profile->head.ranks) {
    return kp_complain("%s: no answer after %s, so the job has ended or is suspended; its last "
                       "snapshots can still be read",
                       job->path, waited.text);
  }
  return kp_complain("%s: no answer from rank%s %s after %s; the other ranks' profiles are fresh",
                     job->path, count == 1 ? "" : "s", kp_rank_list(ranks, count, LIST_WIDTH).text,
                     waited.text);
}

static int report(const kp_live_job *job, const kp_screen *screen) {
  const kp_head *head = &job->after.profile->head;
  if (kp_look_is_final(&job->after)) {
    kp_screen_say(screen, KP_PLAIN, "The run has ended, and its profile is in %s", job->path);
    return KP_EXIT_OK;
  }
  if (!job->was_asked) {
    return kp_complain("%s", job->obstacle.text);
  }
  size_t count = 0;
  uint32_t *silent = kp_silent_ranks(&job->before, &job->after, &count);
  int status = count > 0 ? complain_of_silence(job, silent, count) : KP_EXIT_OK;
  free(silent);
  if (count == 0) {
    kp_screen_say(screen, KP_PLAIN,
                  "A fresh profile of %u of %u rank%s came after %s, and is in %s", head->ranks,
                  head->run_ranks, head->run_ranks == 1 ? "" : "s",
                  kp_duration(job->waited_s * 1e9).text, job->path);
  }
  return status;
}

static int run(const kp_args *args) {
  kp_live_job job;
  kp_screen screen;
  int status = KP_EXIT_ERROR;
  if (kp_live_job_open(&job, args) && kp_screen_open(&screen, args) && kp_live_job_ask(&job)) {
    status = report(&job, &screen);
  }
  kp_live_job_close(&job);
  return status;
}

const kp_command kp_command_snapshot = {
    .name = "snapshot",
    .operands = "[PATH]",
    .summary = "Have a running job save its profile now",
    .description = "Asks the ranks of the newest run to save their profiles, and waits until they "
                   "have, which takes under 5 s. The job goes on, and every other command can then "
                   "read it. The request goes through the run's folder, so it works from any host "
                   "that can write there. The exit status is 2 if some rank does not answer.",
    .order = 86,
    .options = {kp_live_options},
    .examples = {{"kpreport snapshot && kpreport top-down", "The running job's tree up to now."}},
    .run = run,
};
