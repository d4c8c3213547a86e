#include "kpreport/commands/cli/request.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_TOP = 10 };

// clang-format off
#define WINDOW_OPTIONS \
  {"from", "TIME", \
   "Leave out the run before TIME: seconds from the start of the first rank (or ms, us or ns), " \
   "a share of the run such as 25%, or a step such as step:100.", 0}, \
  {"to", "TIME", "Leave out the run after TIME.", 0}, \
  {"steady", NULL, "Use only the steps of the main loop after its warm-up.", 0}, \
  {"step", "LABEL", "Take each call of the node with this label or path for one step.", 0}
#define RANKS_OPTION \
  {"ranks", "LIST", "Use only these ranks, such as 0,4-7. This needs the rank files.", 0}
// clang-format on

const kp_option kp_window_options[] = {WINDOW_OPTIONS, {0}};

const kp_option kp_rank_options[] = {RANKS_OPTION, {0}};

const kp_option kp_selection_options[] = {
    {"focus", "REGEX",
     "Keep only the labels that match, what they call, and the regions around them.", 0},
    {"ignore", "REGEX", "Leave out the labels that match, and what they call.", 0},
    RANKS_OPTION,
    WINDOW_OPTIONS,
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

static bool read_bound(const kp_args *args, const char *name, kp_bound *bound) {
  const char *text = kp_arg(args, name);
  if (text && !kp_parse_bound(text, bound)) {
    kp_complain(
        "--%s takes a time such as 1.5, 1.5s or 200ms, a share such as 25%%, or a step such "
        "as step:100, not '%s'",
        name, text);
    return false;
  }
  return true;
}

bool kp_read_period(const kp_args *args, kp_period *period) {
  *period = (kp_period){.steady = kp_arg(args, "steady"), .step = kp_arg(args, "step")};
  if (!read_bound(args, "from", &period->from) || !read_bound(args, "to", &period->to)) {
    return false;
  }
  bool are_comparable = period->from.unit == period->to.unit || period->from.unit == KP_BOUND_NONE;
  if (period->to.unit != KP_BOUND_NONE && are_comparable &&
      period->from.value >= period->to.value) {
    kp_complain("--to must be later than --from");
    return false;
  }
  return true;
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
      !kp_arg_count(args, "top", 0, &options->top)) {
    return false;
  }
  if (options->top == 0) {
    options->top = SIZE_MAX;
  }
  return true;
}

static bool read_narrowing(const kp_args *args, kp_narrowing *given) {
  *given = (kp_narrowing){.focus = kp_arg(args, "focus"),
                          .ignore = kp_arg(args, "ignore"),
                          .ranks = kp_arg(args, "ranks")};
  return kp_read_period(args, &given->period);
}

bool kp_select_run(kp_selection *selection, const kp_args *args) {
  kp_narrowing given;
  *selection = (kp_selection){0};
  return read_narrowing(args, &given) &&
         kp_selection_open(selection, args->paths, args->path_count, given);
}

bool kp_each_selected_run(const kp_args *args, kp_run_visit *visit, void *context) {
  kp_narrowing given;
  return read_narrowing(args, &given) &&
         kp_selection_each_run(args->paths, args->path_count, given, visit, context);
}

/* A timeline is cut exactly at a time in seconds. Any other bound is an edge of the bins. */
static bool select_timelines(kp_request *request) {
  const kp_args *args = request->args;
  kp_narrowing given;
  if (!read_narrowing(args, &given)) {
    return false;
  }
  kp_period period = given.period;
  given.period = (kp_period){0};
  if (!kp_selection_open(&request->selection, args->paths, args->path_count, given)) {
    return false;
  }
  kp_bin_span span = {.facts.to = UINT64_MAX};
  kp_error error;
  if (!kp_period_is_in_seconds(&period) &&
      !kp_run_find_span(request->selection.run, &period, &span, &error)) {
    kp_complain("%s", error.text);
    return false;
  }
  request->window =
      (kp_window){span.facts.from, span.end < span.bins.count ? span.facts.to : UINT64_MAX};
  if (period.from.unit == KP_BOUND_NS && !period.steady) {
    request->window.from = (uint64_t)round(period.from.value);
  }
  if (period.to.unit == KP_BOUND_NS && !period.steady) {
    request->window.to = (uint64_t)round(period.to.value);
  }
  return true;
}

static bool select_run(kp_request *request, kp_handler handler) {
  if (handler.reads_ranks && !handler.reads_profiles) {
    return select_timelines(request);
  }
  return kp_select_run(&request->selection, request->args);
}

static bool load(kp_request *request, kp_handler handler) {
  request->profile = kp_selection_load(&request->selection,
                                       handler.cuts_labels ? request->options.limits.depth : 0);
  const char *lacking = request->profile && handler.lacks ? handler.lacks(request->profile) : NULL;
  if (lacking) {
    bool is_window = kp_window_facts_of(request->profile).to > 0;
    kp_complain("%s: %s needs %s, and %s has none", kp_run_name(request->selection.run),
                request->args->command->name, lacking,
                is_window ? "a part of a run" : "this input");
  }
  return request->profile && !lacking;
}

static bool answer(kp_request *request, kp_handler handler) {
  kp_text_view *view = &request->view;
  *view = (kp_text_view){.profile = request->profile,
                         .source = kp_run_name(request->selection.run),
                         .options = request->options};
  if (!handler.own_output && !kp_screen_open(&view->screen, request->args)) {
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
  bool ok = parse_options(&request, args) && select_run(&request, handler) &&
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
