/* kpreport memory: peaks, churn and leaks of Views, and the memory of processes and hosts. */
#include "kpreport/base/messages.h"
#include "kpreport/commands/cli/request.h"
#include "kpreport/render/steps/report.h"
#include "kpreport/render/text/reports.h"

static bool list_events(kp_request *request) {
  return kp_request_play(request, kp_print_memory_events,
                         &(kp_memory_listing){request->view.screen, request->window, 0});
}

static bool list_usage(kp_request *request) {
  kp_memory_listing list = {request->view.screen, request->window, 0};
  bool ok = kp_request_play(request, kp_print_memory_over_time, &list);
  if (ok && list.tables == 0) {
    kp_screen_say(&list.screen, KP_PLAIN, "Nothing was allocated in this time.");
  }
  return ok;
}

static bool is_window(const kp_profile *profile) { return kp_window_facts_of(profile).to > 0; }

static void print(kp_text_view *view) {
  if (is_window(view->profile)) {
    kp_print_memory_in_window(view);
  } else {
    kp_print_memory(view);
  }
}

static const char *lacks(const kp_profile *profile) {
  bool unknown = profile->unknown[KP_SPACE_PEAK] && kp_row_count(profile, KP_TABLE_SPACES) == 0;
  return unknown && !is_window(profile) ? "figures of memory" : NULL;
}

static int run(const kp_args *args) {
  bool events = kp_arg(args, "events");
  bool over_time = kp_arg(args, "over-time");
  if (events && over_time) {
    return kp_complain("give either --events or --over-time");
  }
  if (over_time && (kp_arg(args, "focus") || kp_arg(args, "ignore"))) {
    return kp_complain("--over-time shows whole spaces, so --focus and --ignore do not apply; they "
                       "do to --events");
  }
  if (events || over_time) {
    if (kp_arg(args, "top") || kp_arg(args, "sites")) {
      return kp_complain("--top and --sites do not go with --events or --over-time");
    }
    return kp_handle(
        args, (kp_handler){.answer = events ? list_events : list_usage, .reads_ranks = true});
  }
  return kp_handle(args, (kp_handler){.print = print, .lacks = lacks});
}

static const kp_option options[] = {
    {"top", "N", "Show N rows of each table (default 10); 0 shows all.", 0},
    {"sites", NULL, "Show where in the source each View was first allocated.", 0},
    {"events", NULL, "List every allocation and free. Needs KPMPI_TIMELINE=1.", 0},
    {"over-time", NULL, "Show each space's use over time. Needs KPMPI_TIMELINE=1.", 0},
    {0}};

const kp_command kp_command_memory = {
    .name = "memory",
    .summary = "Show memory peaks, frequent allocations and leaks",
    .description =
        "Shows the peak of each memory space on the rank where it is highest, the Views that were "
        "in use at that moment, and the peak that each region reached. It then lists the Views and "
        "paths that allocate most often, and the Views that were never freed. Last, it compares "
        "each host's resident memory with its limit (that of the cgroup, or the physical memory). "
        "Counts and totals are means over ranks.",
    .order = 40,
    .options = {options, kp_selection_options, kp_screen_options, kp_output_options},
    .examples = {{"kpreport memory --sites", "What fills memory, and where it is allocated."},
                 {"kpreport memory --ranks 3 --top 0", "Every row, for rank 3."},
                 {"kpreport memory --over-time", "Use over time, from a run with a timeline."}},
    .run = run,
};
