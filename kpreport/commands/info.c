/* kpreport info: what was run, how it was recorded, and what went wrong. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/run_facts.h"
#include "kpreport/commands/cli/output.h"
#include "kpreport/query/views/hosts.h"
#include "kpreport/render/text/cells.h"
#include "kpreport/render/text/heading.h"

enum { INDENT = 12, LISTED_HOSTS = 4, STOP_WIDTH = 200, LONGEST_KEY = 40 };

static void item(const kp_view *view, const char *name, const char *text) {
  if (text[0]) {
    kp_screen_item(&view->screen, name, INDENT, KP_PLAIN, text);
  }
}

static bool show_hosts(const kp_view *view) {
  kp_rank_walk walk;
  bool ok = kp_rank_walk_start(&walk, view->profile, true) || kp_view_out_of_memory();
  kp_line line = {""};
  uint32_t count = 0;
  for (kp_rank_group host; kp_rank_walk_next(&walk, &host);) {
    if (host.host[0] && count++ < LISTED_HOSTS) {
      kp_line_add(&line, "%s%.64s", count > 1 ? ", " : "", host.host);
    }
  }
  if (count > LISTED_HOSTS) {
    kp_line_add(&line, " and %u more", count - LISTED_HOSTS);
  }
  kp_rank_walk_end(&walk);
  item(view, "hosts", line.text);
  return ok;
}

static void show_spread(const kp_view *view, const char *name, kp_stat stat,
                        kp_figure (*unit)(double)) {
  kp_line line = {""};
  double mean = kp_stat_mean(&stat, view->ranks);
  kp_line_add(&line, "%s", isnan(mean) ? "unknown" : unit(mean).text);
  if (stat.min < stat.max && !(stat.unknown & ~(uint32_t)KP_UNKNOWN_STDDEV)) {
    kp_line_add(&line, " on average, from %s (rank %u) to %s (rank %u)",
                unit(kp_stat_min(&stat)).text, stat.min_rank, unit(kp_stat_max(&stat)).text,
                stat.max_rank);
  }
  item(view, name, line.text);
}

static void show_recording(const kp_view *view) {
  static const char *const timings[KP_TIMING_COUNT] = {
      [KP_TIMING_UNKNOWN] = "unknown",
      [KP_TIMING_HOST] = "host: kernels were timed on the host's clock",
      [KP_TIMING_DEVICE] = "device: GPU work was timed on the device, without fences",
      [KP_TIMING_FENCED] = "fenced: asynchronous kernels were timed between fences",
      [KP_TIMING_LAUNCH_ONLY] = "launch-only: asynchronous kernels were not waited for"};
  static const char *const mpi[] = {[KP_MPI_TIMED] = "timed",
                                    [KP_MPI_NOT_TIMED] = "not timed",
                                    [KP_MPI_UNKNOWN] = "unknown",
                                    [KP_MPI_UNUSED] = ""};
  const kp_profile *profile = view->profile;
  uint64_t timing = kp_get(profile, KP_RUN_TIMING, 0);
  item(view, "timing", timings[timing < KP_TIMING_COUNT ? timing : KP_TIMING_UNKNOWN]);
  item(view, "MPI", kp_get_text(profile, KP_RUN_MPI_LIBRARY, 0));
  item(view, "MPI calls", mpi[kp_mpi_timing_of(profile)]);
  item(view, "filter", kp_get_text(profile, KP_RUN_FILTER, 0));
  item(view, "timeline", kp_run_has_flag(profile, KP_RUN_TIMELINE) ? "recorded" : "");
  item(view, "nodes", kp_count(kp_row_count(profile, KP_TABLE_NODES) - 1).text);
  kp_line tool = {""};
  const char *version = kp_get_text(profile, KP_RUN_TOOL_VERSION, 0);
  double cost_ns = (double)kp_get(profile, KP_RUN_CALL_COST_PS, 0) / 1000;
  kp_line_add(&tool, "%s%.64s", version[0] >= '0' && version[0] <= '9' ? "kpmpi " : "", version);
  if (cost_ns > 0) {
    kp_line_add(&tool, "%s%s a recorded call", version[0] ? ", " : "", kp_duration(cost_ns).text);
  }
  item(view, "tool", tool.text);
}

static bool show_run(const kp_view *view) {
  const kp_profile *profile = view->profile;
  const kp_head *head = &profile->head;
  fputc('\n', view->screen.out);
  item(view, "run", head->run_id);
  item(view, "read from", kp_run_name(view->selection.run));
  item(view, "command", kp_get_text(profile, KP_RUN_COMMAND, 0));
  item(view, "started", head->started ? kp_iso_time(head->started).text : "unknown");
  kp_line ranks = {""};
  kp_line_add(&ranks, head->ranks < head->run_ranks ? "%u, of which %u are read" : "%u",
              head->run_ranks, head->ranks);
  item(view, "ranks", kp_rank_count_is_known(profile) ? ranks.text : "unknown");
  bool ok = show_hosts(view);
  show_spread(view, "wall time", kp_get_stat(profile, KP_NODE_TIME, KP_ROOT), kp_duration);
  show_spread(view, "peak RSS", kp_rank_stat(profile, KP_RANK_RSS_PEAK), kp_size);
  show_recording(view);
  return ok;
}

static int by_key(const void *left, const void *right, void *profile) {
  return strcmp(kp_row_label(profile, KP_TABLE_META, *(const uint32_t *)left),
                kp_row_label(profile, KP_TABLE_META, *(const uint32_t *)right));
}

static bool show_metadata(const kp_view *view) {
  const kp_profile *profile = view->profile;
  uint32_t count = kp_row_count(profile, KP_TABLE_META);
  if (count == 0) {
    return true;
  }
  uint32_t *rows = calloc(count, sizeof *rows);
  if (!rows) {
    return kp_view_out_of_memory();
  }
  size_t indent = INDENT;
  for (uint32_t row = 0; row < count; row++) {
    size_t needed = strlen(kp_row_label(profile, KP_TABLE_META, row)) + 2;
    indent = needed > indent && needed <= LONGEST_KEY ? needed : indent;
    rows[row] = row;
  }
  qsort_r(rows, count, sizeof *rows, by_key, (void *)profile);
  kp_screen_heading(&view->screen, "Metadata");
  for (uint32_t i = 0; i < count; i++) {
    kp_screen_item(&view->screen, kp_row_label(profile, KP_TABLE_META, rows[i]), indent, KP_PLAIN,
                   kp_get_text(profile, KP_META_VALUE, rows[i]));
  }
  free(rows);
  return true;
}

static bool show_stops(const kp_view *view) {
  kp_stops stops;
  bool ok = kp_find_stops(view->profile, &stops) || kp_view_out_of_memory();
  bool checkpoints = false;
  if (stops.count > 0) {
    kp_screen_heading(&view->screen, "Unfinished ranks, by where they stopped");
  }
  for (const kp_stop *stop = stops.items; stop && stop < stops.items + stops.count; stop++) {
    kp_line line = kp_stop_line(view->profile, stop, STOP_WIDTH);
    uint32_t row = stop->count == 1 ? kp_rank_row(view->profile, stop->ranks[0]) : KP_NONE;
    if (row != KP_NONE && kp_get(view->profile, KP_RANK_PID, row)) {
      kp_line_add(&line, " (pid %s on %.64s)",
                  kp_whole_number(kp_get(view->profile, KP_RANK_PID, row)).text,
                  kp_row_label(view->profile, KP_TABLE_RANKS, row));
    }
    kp_screen_say(&view->screen, stop->count == 1 ? KP_RED : KP_PLAIN, "  %s", line.text);
    checkpoints |= stop->state == KP_STATE_CHECKPOINT;
  }
  if (checkpoints) {
    kp_screen_say(&view->screen, KP_DIM,
                  "Where no reason is given, that is the rank's last checkpoint: it was killed "
                  "later, or is still running.");
  }
  kp_stops_free(&stops);
  return ok;
}

static bool show_warnings(const kp_view *view) {
  const kp_profile *profile = view->profile;
  uint32_t *rows = kp_warnings_in_order(profile);
  bool ok = rows != NULL;
  for (uint32_t i = 0; ok && i < kp_row_count(profile, KP_TABLE_WARNINGS); i++) {
    char *message = kp_warning_message(profile, rows[i]);
    ok = message != NULL;
    if (i == 0) {
      kp_screen_heading(&view->screen, "Warnings");
    }
    kp_screen_item(&view->screen, "  -", 4, KP_YELLOW, ok ? message : "");
    free(message);
  }
  free(rows);
  return ok || kp_view_out_of_memory();
}

static bool show(kp_view *view) {
  return show_run(view) && show_metadata(view) && show_stops(view) && show_warnings(view);
}

static int run(const kp_args *args) { return kp_view_run(args, (kp_view_parts){.show = show}); }

const kp_command kp_command_info = {
    .name = "info",
    .summary = "Describe the run, its warnings and its unfinished ranks",
    .description =
        "Shows the command, ranks and hosts of a run, how it was timed, its metadata and its "
        "warnings. For a run that crashed, hung or was killed, it groups the unfinished ranks by "
        "where they stopped: the rank that stands alone is usually the one that held up the rest.",
    .order = 80,
    .options = {kp_rank_options, kp_output_options},
    .examples = {{"kpreport info", "The newest run in kpmpi-out."},
                 {"kpreport info base.json", "What a baseline was recorded with."}},
    .run = run,
};
