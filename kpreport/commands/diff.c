/* kpreport diff: before and after as a tree, with no verdict. */
#include "kpreport/base/messages.h"
#include "kpreport/commands/cli/gate.h"
#include "kpreport/commands/cli/request.h"
#include "kpreport/render/compare/difference_report.h"

static int print(const kp_args *args, const kp_comparison *comparison,
                 const kp_difference *difference) {
  kp_screen screen;
  if (!kp_screen_open(&screen, args)) {
    return KP_EXIT_ERROR;
  }
  if (kp_arg_is(args, "format", "json")) {
    kp_difference_json(screen.out, comparison, difference);
  } else {
    kp_difference_text(&screen, comparison, difference);
  }
  return KP_EXIT_OK;
}

static int diff(const kp_args *args, const kp_rules *rules) {
  kp_period period;
  if (!kp_read_period(args, &period)) {
    return KP_EXIT_ERROR;
  }
  kp_comparison comparison = {0};
  kp_difference difference = {0};
  kp_run_list sides[2] = {{0}, {0}};
  kp_error error;
  bool found = kp_find_runs(&args->paths[KP_BASE], 1, &sides[KP_BASE], &error) &&
               kp_find_runs(&args->paths[KP_NEW], 1, &sides[KP_NEW], &error) &&
               kp_load_comparison(&comparison, rules, sides, &period, &error) &&
               kp_find_difference(&difference, &comparison, &error);
  int status = found ? print(args, &comparison, &difference) : kp_complain("%s", error.text);
  kp_run_list_free(&sides[KP_BASE]);
  kp_run_list_free(&sides[KP_NEW]);
  kp_difference_free(&difference);
  kp_comparison_free(&comparison);
  return status;
}

static int run(const kp_args *args) {
  if (args->path_count != 2) {
    return kp_complain("diff takes two runs, as in: kpreport diff BASE NEW");
  }
  kp_rules rules = {.min_share = 0.001};
  int status = kp_read_rules(&rules, args) ? diff(args, &rules) : KP_EXIT_ERROR;
  kp_rules_free(&rules);
  return status;
}

static const kp_option options[] = {
    {"min-share", "PCT", "Hide nodes below this share of wall time on both sides (0.1).", 0},
    {"rules", "FILE", "The rules of compare, of which renames and paths to ignore apply.", 0},
    {"format", "text|json", "The form of the report (text).", 0},
    {0}};

const kp_command kp_command_diff = {
    .name = "diff",
    .operands = "BASE NEW",
    .summary = "Show two runs side by side as a tree, with no verdict",
    .description =
        "Shows the time and calls of every node before and after, the largest change first, and "
        "the peak of each memory space. The runs may differ in anything, such as their number of "
        "ranks. A folder of several runs stands for their median.",
    .order = 105,
    .options = {options, kp_window_options, kp_screen_options, kp_output_options},
    .examples = {{"kpreport diff before.json kpmpi-out/1234",
                  "Where a change gained and lost time."}},
    .run = run,
};
