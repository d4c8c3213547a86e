#include "kpreport/render/text/view.h"

#include <time.h>

#include "analysis/figures.h"
#include "analysis/run_facts.h"
#include "analysis/series/window.h"
#include "analysis/shares.h"
#include "formats/model/cost.h"
#include "formats/model/label.h"
#include "kpreport/base/memory.h"

static void say_if_any(const kp_text_view *view, kp_style style, const char *text) {
  if (text && text[0]) {
    kp_screen_say(&view->screen, style, "%s", text);
  }
}

/* Counted from the run's end, so that a long job that has just ended does not look old. */
static void add_age(kp_line *line, const kp_profile *profile) {
  static const struct {
    const char *name;
    double seconds;
  } units[] = {{"day", 86400}, {"hour", 3600}, {"minute", 60}};
  double wall_ns = fmax(kp_get_max(profile, KP_NODE_TIME, KP_ROOT), 0);
  double age = (double)time(NULL) - ((double)profile->head.started + wall_ns) / 1e9;
  for (size_t i = 0; i < sizeof units / sizeof *units; i++) {
    double count = floor(age / units[i].seconds);
    if (count >= 1) {
      kp_line_add(line, "%.0f %s%s ago", count, units[i].name, count == 1 ? "" : "s");
      return;
    }
  }
  if (age > -60) {
    kp_line_add(line, "under a minute ago");
  } else {
    kp_line_add(line, "at %.19s UTC, which is ahead of this clock",
                kp_iso_time(profile->head.started).text);
  }
}

kp_line kp_run_id_and_age(const kp_profile *profile) {
  kp_line line = {""};
  kp_line_add(&line, "run %s", profile->head.run_id);
  if (profile->head.started) {
    kp_line_add(&line, ", recorded ");
    add_age(&line, profile);
  }
  return line;
}

void kp_view_begin(kp_text_view *view) {
  const kp_profile *profile = view->profile;
  view->wall_ns = kp_wall_ns(profile);
  view->ranks = profile->head.ranks;
  view->has_spread = view->ranks > 1 || !kp_rank_count_is_known(profile);
  view->device_timed = kp_has_gpu_time(profile);
  kp_screen_say(&view->screen, KP_BOLD, "%s (%s)", kp_headline(profile).text,
                kp_run_id_and_age(profile).text);
  say_if_any(view, KP_RED, kp_incomplete_line(profile).text);
  say_if_any(view, KP_YELLOW, kp_window_line(profile).text);
  const char *filter = kp_get_text(profile, KP_RUN_FILTER, 0);
  if (filter[0]) {
    kp_screen_say(&view->screen, KP_YELLOW,
                  "This profile holds only the labels that passed the filter %s", filter);
  }
}

void kp_view_begin_times(kp_text_view *view) {
  kp_view_begin(view);
  kp_shares shares;
  kp_check_memory(kp_shares_of_tree(&shares, view->profile));
  kp_line line = kp_shares_line(&shares);
  if (line.text[0] && view->options.filtered) {
    kp_line_add(&line, " (\"elsewhere\" includes what is filtered out)");
  }
  say_if_any(view, KP_PLAIN, line.text);
  say_if_any(view, KP_YELLOW, kp_mpi_caveat(view->profile));
  say_if_any(view, KP_YELLOW, kp_timing_caveat(view->profile));
  kp_stat dropped = kp_rank_stat(view->profile, KP_RANK_GPU_DROPPED);
  if (dropped.sum > 0) {
    kp_screen_say(&view->screen, KP_YELLOW,
                  "%s GPU records were dropped, so GPU times are too low.",
                  kp_count((double)dropped.sum).text);
  }
}

kp_figure kp_view_threshold(const kp_text_view *view) {
  kp_figure figure;
  snprintf(figure.text, sizeof figure.text, "%g%%", view->options.limits.threshold_pct);
  return figure;
}

void kp_view_end(const kp_text_view *view) {
  const kp_screen *screen = &view->screen;
  if (view->saw_launch_only) {
    kp_screen_say(screen, KP_YELLOW,
                  "* This is only the time to launch the kernel, not the time to run it.");
  }
  if (view->worst_tool_label) {
    kp_screen_say(screen, KP_YELLOW,
                  "~ Part of this time is kpmpi's overhead: %s for each recorded call, and more "
                  "for allocations and first calls. The worst case is %s of %s.",
                  kp_duration((double)kp_get(view->profile, KP_RUN_CALL_COST_PS, 0) / 1000).text,
                  kp_percent(100 * view->worst_tool_share).text,
                  kp_label_shown(view->worst_tool_label, 40).text);
  }
  uint32_t warnings = kp_row_count(view->profile, KP_TABLE_WARNINGS);
  if (warnings > 0) {
    kp_screen_say(screen, KP_YELLOW, "%u warning%s: see kpreport info.", warnings,
                  warnings == 1 ? "" : "s");
  }
}
