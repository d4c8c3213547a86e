#include "kpreport/render/text/view.h"

#include "analysis/run_facts.h"
#include "analysis/shares.h"
#include "formats/model/cost.h"
#include "formats/model/label.h"
#include "kpreport/base/memory.h"

static void say_if_any(const kp_text_view *view, kp_style style, const char *text) {
  if (text && text[0]) {
    kp_screen_say(&view->screen, style, "%s", text);
  }
}

void kp_view_begin(kp_text_view *view) {
  const kp_profile *profile = view->profile;
  view->wall_ns = kp_wall_ns(profile);
  view->ranks = profile->head.ranks;
  view->has_spread = view->ranks > 1 || !kp_rank_count_is_known(profile);
  view->device_timed = kp_has_gpu_time(profile);
  say_if_any(view, KP_BOLD, kp_headline(profile).text);
  say_if_any(view, KP_RED, kp_incomplete_line(profile).text);
  const char *filter = kp_get_text(profile, KP_RUN_FILTER, 0);
  if (filter[0]) {
    kp_screen_say(&view->screen, KP_YELLOW, "Holds only what passed the filter %s", filter);
  }
}

void kp_view_begin_times(kp_text_view *view) {
  kp_view_begin(view);
  kp_shares shares;
  kp_check_memory(kp_shares_of_tree(&shares, view->profile));
  kp_line line = kp_shares_line(&shares);
  if (line.text[0] && view->options.filtered) {
    kp_line_add(&line, " (what is filtered out counts as elsewhere)");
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
                  "* launch-only: the time to launch the kernel, not to run it.");
  }
  if (view->worst_tool_label) {
    kp_screen_say(screen, KP_YELLOW,
                  "~ Over 5%% of this time is the tool's own, at %s a recorded call and more for "
                  "allocations and new paths; the most is %s of %s.",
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
