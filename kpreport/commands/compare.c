/* kpreport compare: the regression gate. */
#include <stdlib.h>

#include "kpreport/base/memory.h"
#include "kpreport/base/messages.h"
#include "kpreport/commands/cli/gate.h"
#include "kpreport/commands/cli/request.h"

static bool find_side(kp_run_list *list, kp_side side, const kp_args *args, kp_error *error) {
  const char *name = side == KP_BASE ? "base" : "new";
  const char **paths = (const char **)kp_xcalloc(args->given_count + 1, sizeof *paths);
  size_t count = 0;
  while ((paths[count] = kp_arg_at(args, name, count))) {
    count++;
  }
  if (count == 0) {
    paths[count++] = args->paths[side];
  }
  kp_error cause;
  bool found = kp_find_runs(paths, count, list, &cause);
  if (!found) {
    kp_error_set(error, "the %s side: %s", name, cause.text);
  }
  free((void *)paths);
  return found;
}

static int compare(const kp_args *args, const kp_rules *rules) {
  kp_period period;
  if (!kp_read_period(args, &period)) {
    return KP_EXIT_ERROR;
  }
  kp_comparison comparison = {0};
  kp_run_list sides[2] = {{0}, {0}};
  kp_error error;
  bool judged =
      find_side(&sides[KP_BASE], KP_BASE, args, &error) &&
      find_side(&sides[KP_NEW], KP_NEW, args, &error) &&
      kp_load_comparison(&comparison, rules, sides, &period, &error) &&
      kp_comparison_judge(&comparison, (kp_judging){kp_arg(args, "force"), .looks = 1}, &error);
  int status = judged ? kp_report_comparison(&comparison, args) : kp_complain("%s", error.text);
  kp_run_list_free(&sides[KP_BASE]);
  kp_run_list_free(&sides[KP_NEW]);
  kp_comparison_free(&comparison);
  return status;
}

static int run(const kp_args *args) {
  int named = (kp_arg(args, "base") != NULL) + (kp_arg(args, "new") != NULL);
  if (args->path_count + (size_t)named != 2 || named == 1) {
    return kp_complain(
        "compare takes BASE NEW, or --base PATH and --new PATH; for several runs, give their "
        "folder, or repeat the option before each");
  }
  kp_rules rules = KP_GATE_DEFAULTS;
  int status = kp_read_rules(&rules, args) ? compare(args, &rules) : KP_EXIT_ERROR;
  kp_rules_free(&rules);
  return status;
}

static const kp_option options[] = {
    {"base", "PATH", "A run, report or folder of them to compare against. Repeatable.", 0},
    {"new", "PATH", "A run, report or folder of them to judge. Repeatable.", 0},
    {0}};

const kp_command kp_command_compare = {
    .name = "compare",
    .operands = "[BASE NEW]",
    .summary = "Fail if new runs are slower or larger than base runs",
    .description =
        "Gates time and GPU time on the slowest rank, wall time, calls, allocations, bytes and "
        "peak memory, and names the cause of each regression once. It fails only for growth that "
        "noise cannot explain, and calls the verdict unsettled where the runs cannot tell; five "
        "runs a side are best. The exit status is 0 for a pass or an unsettled verdict, 1 for a "
        "regression, and 2 for runs that cannot be compared.",
    .order = 110,
    .options = {options, kp_gate_options, kp_window_options, kp_screen_options, kp_output_options},
    .examples = {{"kpreport compare base-runs new-runs",
                  "Every run in one folder against every run in another."},
                 {"kpreport compare base.json kpmpi-out --rules perf.json",
                  "Against a kept report, with the project's own limits."},
                 {"kpreport compare base-runs new-runs --format markdown -o comment.md",
                  "A comment for a pull request."}},
    .run = run,
};
