#include "kpreport/commands/cli/request.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_TOP = 10 };

const kp_option kp_selection_options[] = {
    {"focus", "REGEX",
     "Keep only the labels that match, what they call, and the regions around them.", 0},
    {"ignore", "REGEX", "Leave out the labels that match, and what they call.", 0},
    {"ranks", "LIST", "Use only these ranks, such as 0,4-7. This needs the rank files.", 0},
    {0}};

const kp_option kp_limit_options[] = {
    {"threshold", "PCT",
     "Hide rows that take less than PCT percent of wall time on every rank, both on the host and "
     "on the GPU (default 0.1).",
     0},
    {"depth", "N", "Show only the first N levels of the tree.", 0},
    {0}};

const kp_option kp_site_options[] = {
    {"sites", NULL, "Show the source line that first called each row.", 0}, {0}};

const kp_option kp_window_options[] = {
    {"from", "TIME",
     "Leave out the timeline before TIME, counted from the start of the first rank. TIME is in "
     "seconds, or has a unit: s, ms, us or ns.",
     0},
    {"to", "TIME", "Leave out the timeline after TIME.", 0},
    {0}};

static bool parse_time(const kp_args *args, const char *name, uint64_t *time) {
  static const struct {
    const char *suffix;
    double nanoseconds;
  } units[] = {{"", 1e9}, {"s", 1e9}, {"ms", 1e6}, {"us", 1e3}, {"ns", 1}};
  const char *text = kp_arg(args, name);
  if (!text) {
    return true;
  }
  char *suffix = NULL;
  double number = strtod(text, &suffix);
  for (size_t i = 0; suffix != text && number >= 0 && i < sizeof units / sizeof *units; i++) {
    if (strcmp(suffix, units[i].suffix) == 0) {
      *time = (uint64_t)fmin(round(number * units[i].nanoseconds), 1e19);
      return true;
    }
  }
  kp_complain("--%s takes a time such as 1.5, 1.5s or 200ms, not '%s'", name, text);
  return false;
}

static bool parse_options(kp_request *request, const kp_args *args) {
  kp_view_options *options = &request->options;
  *options = (kp_view_options){.limits.threshold_pct = KP_DEFAULT_THRESHOLD_PCT,
                               .top = DEFAULT_TOP,
                               .show_sites = kp_arg(args, "sites"),
                               .by_host = kp_arg_is(args, "by", "host"),
                               .filtered = kp_arg(args, "focus") || kp_arg(args, "ignore")};
  if (!kp_arg_number(args, "threshold", 0, 100, &options->limits.threshold_pct) ||
      !kp_arg_count(args, "depth", 1, &options->limits.depth) ||
      !kp_arg_count(args, "top", 0, &options->top) ||
      !parse_time(args, "from", &request->window.from) ||
      !parse_time(args, "to", &request->window.to)) {
    return false;
  }
  if (options->top == 0) {
    options->top = SIZE_MAX;
  }
  if (request->window.from >= request->window.to) {
    kp_complain("--to must be later than --from");
    return false;
  }
  return true;
}

bool kp_select_run(kp_selection *selection, const kp_args *args) {
  kp_narrowing given = {kp_arg(args, "focus"), kp_arg(args, "ignore"), kp_arg(args, "ranks")};
  return kp_selection_open(selection, args->paths, args->path_count, given);
}

static bool load(kp_request *request, kp_handler handler) {
  request->profile = kp_selection_load(&request->selection,
                                       handler.cuts_labels ? request->options.limits.depth : 0);
  const char *lacking = request->profile && handler.lacks ? handler.lacks(request->profile) : NULL;
  if (lacking) {
    kp_complain("%s: %s needs %s, and this input has none", kp_run_name(request->selection.run),
                request->args->command->name, lacking);
  }
  return request->profile && !lacking;
}

static bool answer(kp_request *request, kp_handler handler) {
  kp_text_view *view = &request->view;
  *view = (kp_text_view){.profile = request->profile,
                         .source = kp_run_name(request->selection.run),
                         .options = request->options};
  if (!kp_screen_open(&view->screen, request->args)) {
    return false;
  }
  request->out = view->screen.out;
  view->sites = request->profile ? kp_sites_open(request->profile) : NULL;
  if (handler.print) {
    handler.print(view);
  } else if (handler.write) {
    handler.write(request->out, request->profile);
  }
  bool ok = !handler.answer || handler.answer(request);
  kp_sites_close(view->sites);
  return ok;
}

int kp_handle(const kp_args *args, kp_handler handler) {
  kp_request request = {.args = args, .window = KP_ALL_TIME};
  bool ok = parse_options(&request, args) && kp_select_run(&request.selection, args) &&
            (handler.reads_ranks || load(&request, handler)) && answer(&request, handler);
  kp_profile_free(request.profile);
  kp_selection_close(&request.selection);
  return ok ? KP_EXIT_OK : KP_EXIT_ERROR;
}

bool kp_request_play(const kp_request *request, kp_playback_visit *visit, void *context) {
  const kp_run *run = request->selection.run;
  kp_error error;
  size_t played = 0;
  if (!kp_play_run(run, &request->selection.options, visit, context, &played, &error)) {
    kp_complain("%s", error.text);
    return false;
  }
  if (played == 0) {
    kp_complain(
        "%s has no timeline: record one with KPMPI_TIMELINE=1%s", kp_run_name(run),
        kp_run_has_ranks(run) ? "" : ", and give the run's folder, since only rank files hold it");
  }
  return played > 0;
}
