#include "kpreport/render/text/view.h"

#include "analysis/shares.h"
#include "formats/model/cost.h"
#include "formats/model/label.h"
#include "kpreport/base/messages.h"
#include "kpreport/commands/cli/output.h"
#include "kpreport/render/text/heading.h"

const kp_option kp_limit_options[] = {
    {"threshold", "PCT",
     "Hide what stays under PCT percent of wall time on every rank, on the host and on the GPU "
     "(0.1).",
     0},
    {"depth", "N", "Go no deeper than N levels.", 0},
    {0}};

const kp_option kp_site_options[] = {
    {"sites", NULL, "Show where in the source each entry was first seen.", 0}, {0}};

bool kp_view_out_of_memory(void) {
  kp_complain("out of memory");
  return false;
}

static bool show_profile(kp_view *view, kp_view_parts parts) {
  const char *lacking = parts.lacks ? parts.lacks(view->profile) : NULL;
  if (lacking) {
    kp_complain("%s: %s needs %s, and this input has none", kp_run_name(view->selection.run),
                view->args->command->name, lacking);
    return false;
  }
  if (!kp_screen_open(&view->screen, view->args)) {
    return false;
  }
  view->sites = kp_sites_open(view->profile);
  view->wall_ns = kp_wall_ns(view->profile);
  view->ranks = view->profile->head.ranks;
  view->has_spread = view->ranks > 1 || !kp_rank_count_is_known(view->profile);
  view->filtered = view->selection.options.transform != NULL;
  view->device_timed = kp_has_gpu_time(view->profile);
  view->show_sites = kp_arg(view->args, "sites") != NULL;
  kp_print_heading(&view->screen, view->profile);
  bool ok = parts.show(view);
  kp_sites_close(view->sites);
  return ok;
}

int kp_view_run(const kp_args *args, kp_view_parts parts) {
  kp_view view = {.args = args, .limits.threshold_pct = KP_DEFAULT_THRESHOLD_PCT};
  if (!kp_arg_number(args, "threshold", 0, 100, &view.limits.threshold_pct) ||
      !kp_arg_count(args, "depth", 1, &view.limits.depth)) {
    return KP_EXIT_ERROR;
  }
  kp_profile *profile = NULL;
  if (kp_selection_open(&view.selection, args)) {
    profile =
        kp_selection_load_with(&view.selection, (kp_load_step){parts.prepare, &view.limits, false});
  }
  view.profile = profile;
  bool ok = profile && show_profile(&view, parts);
  kp_profile_free(profile);
  kp_selection_close(&view.selection);
  return ok ? KP_EXIT_OK : KP_EXIT_ERROR;
}

bool kp_view_time_split(const kp_view *view) {
  kp_shares shares;
  if (!kp_shares_of_tree(&shares, view->profile)) {
    return kp_view_out_of_memory();
  }
  kp_line line = kp_shares_line(&shares);
  if (line.text[0]) {
    kp_screen_say(&view->screen, KP_PLAIN, "%s%s", line.text,
                  view->filtered ? " (what is filtered out counts as elsewhere)" : "");
  }
  kp_print_time_caveats(&view->screen, view->profile);
  return true;
}

kp_figure kp_view_threshold(const kp_view *view) {
  kp_figure figure;
  snprintf(figure.text, sizeof figure.text, "%g%%", view->limits.threshold_pct);
  return figure;
}

void kp_view_end(const kp_view *view) {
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
