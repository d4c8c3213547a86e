#include "kpreport/render/text/watch.h"

#include <stdlib.h>
#include <time.h>

#include "analysis/figures.h"
#include "analysis/run_facts.h"
#include "analysis/status.h"
#include "formats/model/label.h"
#include "kpreport/query/views/flat.h"
#include "kpreport/query/views/rank_groups.h"
#include "kpreport/render/text/cells.h"
#include "kpreport/render/text/hang.h"

enum { INDENT = 11, NAME_WIDTH = 60, ENOUGH_STEPS_FOR_A_RATE = 10 };

static const double nearly_full = 0.9;

static void item(const kp_text_view *view, const char *name, kp_style style, const kp_line *line) {
  kp_screen_item(&view->screen, name, INDENT, style, line->text);
}

/* Of the snapshot of the unfinished rank that has saved longest ago, by this host's clock. */
static double age_ns(const kp_profile *profile) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  double age = 0;
  for (uint32_t row = 0; row < kp_row_count(profile, KP_TABLE_RANKS); row++) {
    uint64_t saved = kp_get(profile, KP_RANK_STARTED, row) + kp_get(profile, KP_RANK_WALL, row);
    if (kp_get(profile, KP_RANK_STATE, row) != KP_STATE_COMPLETE) {
      age = fmax(age, (double)now.tv_sec * 1e9 + (double)now.tv_nsec - (double)saved);
    }
  }
  return age;
}

static void show_age(const kp_text_view *view, const kp_watch_status *status) {
  kp_line line = {""};
  kp_style style = KP_YELLOW;
  double age = age_ns(view->profile);
  if (status->is_over) {
    kp_line_add(&line, "final: the run has ended");
    style = KP_PLAIN;
  } else if (status->obstacle) {
    kp_line_add(&line, "%s old; %s", kp_duration(age).text, status->obstacle);
  } else if (status->silent_count == view->profile->head.ranks) {
    kp_line_add(&line, "%s old; no rank answers, so the job has ended or is suspended",
                kp_duration(age).text);
  } else if (status->silent_count > 0) {
    kp_line_add(&line, "up to %s old; no answer from rank%s %s", kp_duration(age).text,
                status->silent_count == 1 ? "" : "s",
                kp_rank_list(status->silent, status->silent_count, NAME_WIDTH).text);
  } else {
    /* An answer is no older than its question, however much the hosts' clocks differ. */
    kp_line_add(&line, "%s s old", kp_fixed(fmin(age, status->waited_ns) / 1e9, 1).text);
    style = KP_PLAIN;
  }
  item(view, "figures", style, &line);
}

static void show_memory(const kp_text_view *view) {
  kp_rank_groups hosts = kp_group_ranks(view->profile, true);
  const kp_rank_group *fullest = NULL;
  double share = 0;
  for (const kp_rank_group *host = hosts.items; host < hosts.items + hosts.count; host++) {
    double used = kp_group_sum(host, KP_RANK_RSS) / kp_group_max(host, KP_RANK_MEMORY_LIMIT);
    if (used > share) {
      fullest = host;
      share = used;
    }
  }
  if (fullest) {
    kp_line line = {""};
    kp_line_add(&line, "%s of %s (%s) on %.64s", kp_size(kp_group_sum(fullest, KP_RANK_RSS)).text,
                kp_size(kp_group_max(fullest, KP_RANK_MEMORY_LIMIT)).text,
                kp_percent(100 * share).text, kp_group_host(fullest));
    if (hosts.count > 1) {
      kp_line_add(&line, ", the fullest of %u hosts", hosts.count);
    }
    item(view, "memory", share >= nearly_full ? KP_RED : KP_PLAIN, &line);
  }
  kp_rank_groups_free(&hosts);
}

static void show_steps(const kp_text_view *view, const kp_activity *activity) {
  kp_line line = {""};
  if (activity->step_node == KP_NONE) {
    if (activity->step_label) {
      kp_line_add(&line, "--step: no costly path \"%.200s\" has been called twice yet",
                  activity->step_label);
    } else {
      kp_line_add(&line, "no main loop has been found");
    }
    item(view, "steps", KP_DIM, &line);
    return;
  }
  if (activity->steps >= ENOUGH_STEPS_FOR_A_RATE) {
    kp_line_add(&line, "%s steps/s", kp_count(1e9 * activity->steps / activity->span_ns).text);
  } else if (activity->steps > 0) {
    kp_line_add(&line, "%s steps/s, going by the latest step",
                kp_count(1e9 / activity->latest_step_ns).text);
  } else {
    kp_line_add(&line, "none has begun; the latest took %s",
                kp_duration(activity->latest_step_ns).text);
  }
  kp_line_add(&line, "; %s so far (a step is %s)", kp_count((double)activity->steps_so_far).text,
              kp_label_path(view->profile, activity->step_node, NAME_WIDTH).text);
  item(view, "steps", KP_PLAIN, &line);
}

static void show_time(const kp_text_view *view, const kp_activity *activity) {
  kp_line line = {""};
  kp_line_add(&line, "%s in kernels", kp_share(activity->kernel_ns, activity->span_ns).text);
  if (!isnan(activity->mpi_ns)) {
    kp_line_add(&line, ", %s in MPI", kp_share(activity->mpi_ns, activity->span_ns).text);
  }
  item(view, "time", KP_PLAIN, &line);
}

static void show_imbalance(const kp_text_view *view, const kp_activity *activity) {
  double percent = kp_stat_imbalance_pct(&activity->work, activity->ranks);
  if (activity->ranks < 2 || isnan(percent) ||
      !kp_is_beyond_rounding(activity, kp_stat_max(&activity->work))) {
    return;
  }
  kp_line line = {""};
  kp_line_add(&line, "%s", kp_percent(percent).text);
  if (percent > 0) {
    kp_line_add(&line, ": %s spent %s %s, and the mean is %s",
                kp_rank_and_host(view->profile, activity->work.max_rank).text,
                kp_duration(kp_stat_max(&activity->work)).text,
                isnan(activity->mpi_ns) ? "in kernels" : "outside MPI",
                kp_duration(kp_stat_mean(&activity->work, activity->ranks)).text);
  }
  item(view, "imbalance", KP_PLAIN, &line);
}

static void show_kernels(const kp_text_view *view, const kp_activity *activity) {
  enum { TIME, SHARE, IMBALANCE, SLOWEST, RATE, PER_CALL, NAME };
  static const kp_grid_column columns[] = {
      [TIME] = {"time", KP_GRID_FIGURE, 1},           [SHARE] = {"share", KP_GRID_FIGURE, 0},
      [IMBALANCE] = {"imbalance", KP_GRID_FIGURE, 0}, [SLOWEST] = {"slowest", KP_GRID_FIGURE, 2},
      [RATE] = {"calls/s", KP_GRID_FIGURE, 3},        [PER_CALL] = {"per call", KP_GRID_FIGURE, 4},
      [NAME] = {"kernel", KP_GRID_LABEL, 0},          {0}};
  kp_grid grid = {.screen = &view->screen, .columns = columns};
  kp_label_paths *paths = kp_paths_of_labels(view->profile);
  for (uint32_t i = 0; i < activity->kernel_count && i < view->options.top; i++) {
    const kp_kernel_activity *kernel = &activity->kernels[i];
    double time = (double)kernel->time.sum;
    kp_grid_row(&grid);
    kp_cell_time(view, &grid, TIME, time);
    kp_cell_imbalance(view, &grid, IMBALANCE, &kernel->time);
    kp_cell(&grid, RATE, kp_count(1e9 * kernel->calls / activity->ranks / activity->span_ns));
    kp_cell(&grid, PER_CALL, kp_duration(kernel->calls > 0 ? time / kernel->calls : NAN));
    kp_cell_name(view, &grid, NAME, KP_PLAIN, paths[kernel->label_row].node);
  }
  free(paths);
  kp_print_top(&grid, activity->kernel_count, "The costliest kernels and copies in that time");
}

void kp_print_watch(kp_text_view *view, const kp_watch_status *status) {
  const kp_activity *activity = &status->activity;
  view->wall_ns = activity->span_ns;
  view->ranks = activity->ranks;
  view->has_spread = activity->ranks > 1;
  kp_screen_say(&view->screen, KP_BOLD, "%s (run %s)", kp_headline(view->profile).text,
                view->profile->head.run_id);
  if (kp_rank_stat(view->profile, KP_RANK_STATE).max > KP_STATE_CHECKPOINT) {
    kp_screen_say(&view->screen, KP_RED, "%s", kp_incomplete_line(view->profile).text);
  }
  show_age(view, status);
  show_memory(view);
  kp_print_hang(view);
  if (activity->is_whole_run) {
    kp_screen_heading(&view->screen, "Since the start");
  } else {
    kp_screen_heading(&view->screen, "In the last %s", kp_duration(activity->span_ns).text);
  }
  show_steps(view, activity);
  show_time(view, activity);
  show_imbalance(view, activity);
  show_kernels(view, activity);
  const char *caveat = kp_timing_caveat(view->profile);
  if (caveat) {
    kp_screen_say(&view->screen, KP_YELLOW, "%s", caveat);
  }
}
