/* kpreport memory: peaks, churn and leaks of Views, and the memory of processes and hosts. */
#include "kpreport/base/messages.h"
#include "kpreport/commands/cli/output.h"
#include "kpreport/query/timeline/window.h"
#include "kpreport/render/text/memory_tables.h"
#include "kpreport/render/text/memory_views.h"

enum { DEFAULT_TOP = 10 };

static bool read_top(const kp_args *args, size_t *top) {
  *top = DEFAULT_TOP;
  bool ok = kp_arg_count(args, "top", 0, top);
  *top = *top ? *top : SIZE_MAX;
  return ok;
}

static bool show(kp_view *view) {
  size_t top = 0;
  read_top(view->args, &top);
  if (view->filtered) {
    kp_screen_say(&view->screen, KP_YELLOW,
                  "Totals are not filtered. A View from a path that was left out is listed under "
                  "the nearest region that was kept.");
  }
  if (kp_row_count(view->profile, KP_TABLE_SPACES) == 0) {
    kp_screen_say(&view->screen, KP_PLAIN, "No allocation of a View was recorded.");
  }
  bool ok = kp_print_peaks(view, top) && kp_print_churn(view, top) &&
            kp_print_never_freed(view, top) && kp_print_resident(view, top);
  if (ok) {
    kp_view_end(view);
  }
  return ok;
}

static const char *lacks(const kp_profile *profile) {
  bool unknown = profile->unknown[KP_SPACE_PEAK] && kp_row_count(profile, KP_TABLE_SPACES) == 0;
  return unknown ? "figures of memory" : NULL;
}

static int run(const kp_args *args) {
  bool events = kp_arg(args, "events");
  bool over_time = kp_arg(args, "over-time");
  if (events && over_time) {
    return kp_complain("give either --events or --over-time");
  }
  if (events || over_time) {
    if (kp_arg(args, "top") || kp_arg(args, "sites")) {
      return kp_complain("--top and --sites do not go with --events or --over-time");
    }
    return events ? kp_memory_events(args) : kp_memory_over_time(args);
  }
  if (kp_arg(args, "from") || kp_arg(args, "to")) {
    return kp_complain("--from and --to need --events or --over-time");
  }
  size_t top = 0;
  return read_top(args, &top) ? kp_view_run(args, (kp_view_parts){.show = show, .lacks = lacks})
                              : KP_EXIT_ERROR;
}

static const kp_option options[] = {
    {"top", "N", "Show N rows of each table (10), or all with 0.", 0},
    {"sites", NULL, "Show where in the source each View was first allocated.", 0},
    {"events", NULL, "List every allocation and free. Needs KPMPI_TIMELINE=1.", 0},
    {"over-time", NULL, "Show each space's use over time. Needs KPMPI_TIMELINE=1.", 0},
    {0}};

const kp_command kp_command_memory = {
    .name = "memory",
    .summary = "Show memory peaks, what was live then, churn and leaks",
    .description =
        "Shows each memory space's peak on its fullest rank, the Views that were live then, and "
        "the peak that each region reached; the Views and paths that allocate most often; what "
        "was never freed; and each host's resident memory against its cgroup or physical limit, "
        "with the part that Views do not explain. Counts and totals are means over ranks.",
    .order = 40,
    .options = {options, kp_window_options, kp_selection_options, kp_screen_options,
                kp_output_options},
    .examples = {{"kpreport memory --sites", "What fills memory, and where it is allocated."},
                 {"kpreport memory --ranks 3 --top 0", "Every row, for rank 3."},
                 {"kpreport memory --over-time", "Use over time, from a run with a timeline."}},
    .run = run,
};
