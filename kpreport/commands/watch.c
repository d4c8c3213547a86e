/* kpreport watch: what a running job is doing now. */
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/run_facts.h"
#include "formats/kpt/run_folder.h"
#include "kpreport/commands/cli/live_job.h"
#include "kpreport/commands/cli/request.h"
#include "kpreport/render/exports/ldms.h"
#include "kpreport/render/text/watch.h"

enum { DEFAULT_TOP = 10, MOST_LOOKS_WITHOUT_NEWS = 10 };

#define CLEAR_SCREEN "\033[H\033[2J"

typedef struct {
  const kp_args *args;
  kp_live_job job;
  kp_screen screen;
  double interval_s;
  size_t top;
  size_t job_id;
  kp_look shown; /* the latest look that brought news */
  uint32_t looks;
  uint32_t looks_without_news;
} watcher;

static void show_screen(const watcher *watch, const kp_look *earlier) {
  const kp_live_job *job = &watch->job;
  if (!kp_arg(watch->args, "once") && isatty(fileno(watch->screen.out))) {
    fputs(CLEAR_SCREEN, watch->screen.out);
  } else if (watch->looks > 0) {
    fputc('\n', watch->screen.out);
  }
  kp_text_view view = {.profile = job->after.profile,
                       .source = job->path,
                       .sites = kp_sites_open(job->after.profile),
                       .screen = watch->screen,
                       .options.top = watch->top ? watch->top : SIZE_MAX};
  kp_watch_status status = {
      .activity = kp_activity_between(earlier, &job->after, kp_arg(watch->args, "step")),
      .is_over = kp_look_is_final(&job->after),
      .obstacle = job->was_asked ? NULL : job->obstacle.text,
      .waited_ns = job->waited_s * 1e9};
  if (job->was_asked) {
    status.silent = kp_silent_ranks(&job->before, &job->after, &status.silent_count);
  }
  kp_print_watch(&view, &status);
  free(status.silent);
  kp_activity_free(&status.activity);
  kp_sites_close(view.sites);
}

static bool show_ldms(const watcher *watch) {
  const kp_look *look = &watch->job.after;
  if (watch->looks == 0 && !kp_look_rank(look, look->profile->head.first_rank)->is_present) {
    kp_complain("%s: --format ldms needs the run's rank files", watch->job.path);
    return false;
  }
  kp_write_ldms(watch->screen.out, &watch->shown, look, watch->job_id);
  return true;
}

static bool has_news(const kp_look *earlier, const kp_look *later) {
  for (uint32_t rank = 0; rank < later->rank_count; rank++) {
    if (kp_rank_has_saved(earlier, later, rank)) {
      return true;
    }
  }
  return false;
}

static bool has_dead_rank(const kp_profile *profile) {
  return kp_rank_stat(profile, KP_RANK_STATE).max > KP_STATE_CHECKPOINT;
}

static bool is_folder(const char *path) {
  struct stat status;
  return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

enum { GO_ON = -1 };

/* Returns the exit status, or GO_ON. */
static int look_once(watcher *watch) {
  kp_live_job *job = &watch->job;
  if (!kp_live_job_ask(job)) {
    return KP_EXIT_ERROR;
  }
  const kp_look *earlier = watch->looks > 0 ? &watch->shown : &job->before;
  if (!kp_arg_is(watch->args, "format", "ldms")) {
    show_screen(watch, earlier);
  } else if (!show_ldms(watch)) {
    return KP_EXIT_ERROR;
  }
  if (fflush(watch->screen.out) != 0 || kp_arg(watch->args, "once") || !is_folder(job->path) ||
      kp_look_is_final(&job->after)) {
    return KP_EXIT_OK;
  }
  bool is_silent = job->was_asked && !has_news(&job->before, &job->after);
  watch->looks_without_news = is_silent ? watch->looks_without_news + 1 : 0;
  if (is_silent &&
      (has_dead_rank(job->after.profile) || watch->looks_without_news == MOST_LOOKS_WITHOUT_NEWS)) {
    return kp_complain("%s: the job does not answer any more", job->path);
  }
  if (watch->looks++ == 0 || has_news(&watch->shown, &job->after)) {
    kp_look_free(&watch->shown);
    watch->shown = job->after;
    job->after = (kp_look){0};
  }
  return GO_ON;
}

static int run(const kp_args *args) {
  watcher watch = {.args = args, .interval_s = KP_LOOK_INTERVAL_SECONDS, .top = DEFAULT_TOP};
  int status = KP_EXIT_ERROR;
  if (kp_arg_number(args, "interval", KP_LOOK_INTERVAL_SECONDS, 86400, &watch.interval_s) &&
      kp_arg_count(args, "top", 0, &watch.top) && kp_arg_count(args, "job-id", 0, &watch.job_id) &&
      kp_live_job_open(&watch.job, args) && kp_screen_open(&watch.screen, args)) {
    /* The rest of the interval passes while the request waits for the hosts' next look. */
    while ((status = look_once(&watch)) == GO_ON) {
      kp_sleep_seconds(watch.interval_s - KP_LOOK_INTERVAL_SECONDS + 1);
    }
  }
  kp_look_free(&watch.shown);
  kp_live_job_close(&watch.job);
  return status;
}

static const kp_option options[] = {
    {"once", NULL, "Print one screen and end.", 0},
    {"interval", "SECONDS", "The time between looks (default and least 3).", 0},
    {"top", "N", "List the N costliest kernels (default 10; 0 for all).", 0},
    {"format", "text|ldms",
     "With ldms, print the JSON lines of LDMS's stream kokkos-perf-data instead of a screen.", 0},
    {"job-id", "N", "The job's number in those lines (default: Slurm's under srun, else 0).", 0},
    {"step", "LABEL", "Take each call of the node with this label or path for one step.", 0},
    {"focus", "REGEX", "Count only the labels that match, and what they call.", 0},
    {"ignore", "REGEX", "Leave out the labels that match, and what they call.", 0},
    {0}};

const kp_command kp_command_watch = {
    .name = "watch",
    .operands = "[PATH]",
    .summary = "Show what a running job is doing, or where it hangs",
    .description = "Asks the newest run for a snapshot every few seconds, and shows what it has "
                   "done since the last look: steps a second, the costliest kernels, the imbalance "
                   "and memory against its limit. If ranks have made no progress for KPMPI_STALL "
                   "seconds, it says which rank the others wait for, at which line, and why. It "
                   "needs only the run's folder, so it works from a login node. It ends with the "
                   "job, or with Ctrl-C, which leaves the job alone.",
    .order = 85,
    .options = {options, kp_live_options, kp_rank_options, kp_screen_options},
    .examples = {{"kpreport watch", "The newest run in kpmpi-out."},
                 {"kpreport watch --once kpmpi-out/slurm-4711.0-1", "One screen of one job."}},
    .run = run,
};
