/* What was run, how it was recorded, and what went wrong. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/run_facts.h"
#include "kpreport/base/memory.h"
#include "kpreport/query/views/rank_groups.h"
#include "kpreport/render/text/cells.h"
#include "kpreport/render/text/hang.h"
#include "kpreport/render/text/reports.h"

enum { INDENT = 12, LISTED_HOSTS = 4, STOP_WIDTH = 200, LONGEST_KEY = 40 };

static void item(const kp_text_view *view, const char *name, const char *text) {
  if (text[0]) {
    kp_screen_item(&view->screen, name, INDENT, KP_PLAIN, text);
  }
}

static void show_hosts(const kp_text_view *view) {
  kp_rank_groups hosts = kp_group_ranks(view->profile, true);
  kp_line line = {""};
  uint32_t count = 0;
  for (const kp_rank_group *host = hosts.items; host < hosts.items + hosts.count; host++) {
    if (kp_group_host(host)[0] && count++ < LISTED_HOSTS) {
      kp_line_add(&line, "%s%.64s", count > 1 ? ", " : "", kp_group_host(host));
    }
  }
  if (count > LISTED_HOSTS) {
    kp_line_add(&line, " and %u more", count - LISTED_HOSTS);
  }
  kp_rank_groups_free(&hosts);
  item(view, "hosts", line.text);
}

static void show_spread(const kp_text_view *view, const char *name, kp_stat stat,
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

static void show_recording(const kp_text_view *view) {
  static const char *const timings[KP_TIMING_COUNT] = {
      [KP_TIMING_UNKNOWN] = "unknown",
      [KP_TIMING_HOST] = "host: kernels were timed with the CPU's clock",
      [KP_TIMING_DEVICE] = "device: GPU work was timed on the device, without fences",
      [KP_TIMING_FENCED] = "fenced: asynchronous kernels were timed between fences",
      [KP_TIMING_SAMPLED] = "sampled: GPU times were estimated with fences around a few launches",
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
  item(view, "call paths", kp_count(kp_row_count(profile, KP_TABLE_NODES) - 1).text);
  kp_line tool = {""};
  const char *version = kp_get_text(profile, KP_RUN_TOOL_VERSION, 0);
  double cost_ns = (double)kp_get(profile, KP_RUN_CALL_COST_PS, 0) / 1000;
  kp_line_add(&tool, "%s%.64s", version[0] >= '0' && version[0] <= '9' ? "kpmpi " : "", version);
  if (cost_ns > 0) {
    kp_line_add(&tool, "%s%s of overhead for each recorded call", version[0] ? ", " : "",
                kp_duration(cost_ns).text);
  }
  item(view, "tool", tool.text);
}

static void show_run(const kp_text_view *view) {
  const kp_profile *profile = view->profile;
  const kp_head *head = &profile->head;
  fputc('\n', view->screen.out);
  item(view, "run", head->run_id);
  item(view, "read from", view->source);
  item(view, "command", kp_get_text(profile, KP_RUN_COMMAND, 0));
  item(view, "started", head->started ? kp_iso_time(head->started).text : "unknown");
  kp_line ranks = {""};
  kp_line_add(&ranks, head->ranks < head->run_ranks ? "%u, of which %u are read" : "%u",
              head->run_ranks, head->ranks);
  item(view, "ranks", kp_rank_count_is_known(profile) ? ranks.text : "unknown");
  show_hosts(view);
  show_spread(view, "wall time", kp_get_stat(profile, KP_NODE_TIME, KP_ROOT), kp_duration);
  show_spread(view, "peak RSS", kp_rank_stat(profile, KP_RANK_RSS_PEAK), kp_size);
  show_recording(view);
}

static void show_metadata(const kp_text_view *view) {
  const kp_profile *profile = view->profile;
  uint32_t count = kp_row_count(profile, KP_TABLE_META);
  size_t indent = INDENT;
  for (uint32_t row = 0; row < count; row++) {
    size_t needed = strlen(kp_row_label(profile, KP_TABLE_META, row)) + 2;
    if (needed > indent && needed <= LONGEST_KEY) {
      indent = needed;
    }
  }
  uint32_t *rows = kp_allocated(kp_metadata_in_order(profile));
  for (uint32_t i = 0; i < count; i++) {
    if (i == 0) {
      kp_screen_heading(&view->screen, "Metadata");
    }
    kp_screen_item(&view->screen, kp_row_label(profile, KP_TABLE_META, rows[i]), indent, KP_PLAIN,
                   kp_get_text(profile, KP_META_VALUE, rows[i]));
  }
  free(rows);
}

static void show_stops(const kp_text_view *view) {
  kp_stops stops;
  kp_check_memory(kp_find_stops(view->profile, &stops));
  bool checkpoints = false;
  if (stops.count > 0) {
    kp_screen_heading(&view->screen, "Unfinished ranks, by where they stopped");
  }
  for (const kp_stop *stop = stops.items; stop < stops.items + stops.count; stop++) {
    kp_line line = kp_stop_line(view->profile, stop, STOP_WIDTH);
    uint32_t row = stop->count == 1 ? kp_rank_row(view->profile, stop->ranks[0]) : KP_NONE;
    if (row != KP_NONE && kp_get(view->profile, KP_RANK_PID, row)) {
      kp_line_add(&line, " (pid %s on %.64s)",
                  kp_fixed((double)kp_get(view->profile, KP_RANK_PID, row), 0).text,
                  kp_row_label(view->profile, KP_TABLE_RANKS, row));
    }
    kp_screen_say(&view->screen, stop->count == 1 ? KP_RED : KP_PLAIN, "  %s", line.text);
    checkpoints |= stop->state == KP_STATE_CHECKPOINT;
  }
  if (checkpoints) {
    kp_screen_say(
        &view->screen, KP_DIM,
        "\"Last seen\" is a rank's last snapshot: the rank was killed later, or is still running.");
  }
  kp_stops_free(&stops);
}

static void show_warnings(const kp_text_view *view) {
  const kp_profile *profile = view->profile;
  uint32_t *rows = kp_allocated(kp_warnings_in_order(profile));
  for (uint32_t i = 0; i < kp_row_count(profile, KP_TABLE_WARNINGS); i++) {
    if (i == 0) {
      kp_screen_heading(&view->screen, "Warnings");
    }
    char *message = kp_allocated(kp_warning_message(profile, rows[i]));
    kp_screen_item(&view->screen, "  -", 4, KP_YELLOW, message);
    free(message);
  }
  free(rows);
}

void kp_print_info(kp_text_view *view) {
  kp_view_begin(view);
  show_run(view);
  show_metadata(view);
  show_stops(view);
  kp_print_hang(view);
  show_warnings(view);
}
