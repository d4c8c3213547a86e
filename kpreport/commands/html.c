/* kpreport html: one self-contained page. */
#include <unistd.h>

#include "analysis/run_facts.h"
#include "kpreport/base/messages.h"
#include "kpreport/commands/cli/request.h"
#include "kpreport/render/html/page.h"

enum { USAGE_POINTS = 2000 };

static const kp_option options[] = {
    {"base", "PATH", "Colour the flame graph by its change from this run, and list what changed.",
     0},
    {0}};

static bool read_heat(const kp_selection *selection, const kp_profile *profile, kp_heat *heat) {
  kp_heat_start(heat, profile);
  if (heat->row_count > 0 && !kp_selection_revisit(selection, kp_heat_add, heat)) {
    return false;
  }
  uint32_t dropped = kp_heat_finish(heat);
  if (dropped > 0) {
    kp_warn("the heat map leaves out %u nodes whose times on each rank could not be read again",
            dropped);
  }
  return true;
}

static void keep_fullest(kp_playback *playback, void *usage) {
  kp_usage_keep_fullest(usage, kp_usage_of_rank(playback, KP_ALL_TIME, USAGE_POINTS));
}

static bool read_usage(const kp_selection *selection, const kp_profile *profile, kp_usage *usage) {
  /* A space's total does not depend on --focus and --ignore. */
  kp_load_options ranks = {.ranks = selection->options.ranks, .quiet = true};
  kp_error error;
  if (kp_run_has_flag(profile, KP_RUN_TIMELINE) &&
      !kp_play_run(selection->run, &ranks, keep_fullest, usage, &(size_t){0}, &error)) {
    kp_complain("%s", error.text);
    return false;
  }
  return true;
}

static bool answer(kp_request *request) {
  const kp_profile *profile = request->profile;
  const kp_selection *selection = &request->selection;
  kp_args base_args = *request->args;
  base_args.paths = (const char *[]){kp_arg(request->args, "base"), NULL};
  base_args.path_count = 1;
  kp_profile *base = base_args.paths[0] ? kp_load_selected(&base_args) : NULL;
  if (base_args.paths[0] && !base) {
    return false;
  }
  kp_page_content page = {.profile = profile,
                          .base = base,
                          .sites = request->view.sites,
                          .focus = kp_arg(request->args, "focus"),
                          .ignore = kp_arg(request->args, "ignore"),
                          .ranks = kp_arg(request->args, "ranks"),
                          .read_by_rank = selection->by_rank};
  bool ok =
      kp_request_callers(request, &page.bottom_up, profile, NULL, kp_page_caller_limits(profile));
  if (ok && selection->by_rank) {
    ok = read_heat(selection, profile, &page.heat) && read_usage(selection, profile, &page.usage);
  }
  if (ok) {
    kp_page_content_finish(&page);
    kp_html_report(request->out, &page);
  }
  kp_page_content_free(&page);
  kp_profile_free(base);
  return ok;
}

static int run(const kp_args *args) {
  if (!kp_arg(args, "output") && isatty(STDOUT_FILENO)) {
    return kp_complain("html writes a web page: name a file for it, as in -o report.html");
  }
  return kp_handle(args, (kp_handler){.answer = answer});
}

const kp_command kp_command_html = {
    .name = "html",
    .summary = "Write a web page with a flame graph and a heat map of ranks",
    .description =
        "Writes one page that opens from disk or as a CI artifact and needs no network. It has the "
        "findings of advise, a flame graph, the top-down and bottom-up trees, a heat map of the "
        "ranks, and memory. The heat map shows single kernels only if the rank files are given. "
        "The chart of memory over time needs a run with KPMPI_TIMELINE=1.",
    .order = 140,
    .options = {options, kp_selection_options, kp_output_options},
    .examples = {{"kpreport html -o report.html", "The newest run in kpmpi-out."},
                 {"kpreport html --base base.json -o change.html",
                  "The same, against an earlier run."}},
    .run = run,
};
