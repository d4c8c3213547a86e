/* kpreport compare: the regression gate. */
#include <stdlib.h>
#include <string.h>

#include "kpreport/base/messages.h"
#include "kpreport/commands/cli/output.h"
#include "kpreport/load/input.h"
#include "kpreport/render/compare/report.h"

static const char *const side_options[] = {"base", "new"};

static bool find_side(kp_run_list *list, kp_side side, const kp_args *args, kp_error *error) {
  const char **paths = (const char **)calloc(args->given_count + 1, sizeof *paths);
  if (!paths) {
    return KP_FAIL(error, "out of memory");
  }
  size_t count = 0;
  while ((paths[count] = kp_arg_at(args, side_options[side], count))) {
    count++;
  }
  if (count == 0) {
    paths[count++] = args->paths[side];
  }
  kp_error cause;
  bool ok = kp_find_runs(paths, count, list, &cause) ||
            KP_FAIL(error, "the %s side: %s", side_options[side], cause.text);
  free((void *)paths);
  return ok;
}

static bool load(kp_comparison *comparison, const kp_rules *rules, const kp_run_list sides[2],
                 bool flat, kp_error *error) {
  bool ok = kp_comparison_open(comparison, rules) || KP_FAIL(error, "out of memory");
  comparison->atlas.flat = flat;
  for (kp_side side = KP_BASE; side <= KP_NEW; side++) {
    for (size_t i = 0; ok && i < sides[side].count; i++) {
      const kp_run *run = sides[side].runs[i];
      kp_profile *profile = kp_run_load(run, &(kp_load_options){.quiet = flat}, error);
      ok = profile && (kp_comparison_add(comparison, side, profile, kp_run_name(run)) ||
                       KP_FAIL(error, "out of memory"));
      kp_profile_free(profile);
    }
  }
  return ok;
}

static bool print(const kp_args *args, const kp_comparison *comparison) {
  static const struct {
    const char *name;
    bool (*print)(const kp_screen *, const kp_comparison *);
  } formats[] = {{"text", kp_comparison_text},
                 {"markdown", kp_comparison_markdown},
                 {"json", kp_comparison_json},
                 {"junit", kp_comparison_junit}};
  const char *name = kp_arg(args, "format");
  size_t format = 0;
  for (size_t i = 0; name && i < sizeof formats / sizeof *formats; i++) {
    format = strcmp(name, formats[i].name) == 0 ? i : format;
  }
  kp_screen screen;
  return kp_screen_open(&screen, args) && formats[format].print(&screen, comparison);
}

static int compare(const kp_args *args, const kp_rules *rules) {
  kp_comparison comparison = {0};
  kp_run_list sides[2] = {{0}, {0}};
  kp_error error;
  bool judged = find_side(&sides[KP_BASE], KP_BASE, args, &error) &&
                find_side(&sides[KP_NEW], KP_NEW, args, &error) &&
                load(&comparison, rules, sides, false, &error);
  if (judged && comparison.atlas.saw_flat) {
    kp_comparison_free(&comparison);
    judged = load(&comparison, rules, sides, true, &error);
  }
  kp_run_list_free(&sides[KP_BASE]);
  kp_run_list_free(&sides[KP_NEW]);
  judged = judged && kp_comparison_judge(&comparison, kp_arg(args, "force"), &error);
  int status = !judged                             ? kp_complain("%s", error.text)
               : !print(args, &comparison)         ? KP_EXIT_ERROR
               : kp_comparison_failed(&comparison) ? KP_EXIT_REGRESSION
                                                   : KP_EXIT_OK;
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
  int status = kp_rules_read(&rules, args) ? compare(args, &rules) : KP_EXIT_ERROR;
  kp_rules_free(&rules);
  return status;
}

static const kp_option options[] = {
    {"base", "PATH", "A run, report or folder of them to compare against. Repeatable.", 0},
    {"new", "PATH", "A run, report or folder of them to judge. Repeatable.", 0},
    {"threshold", "PCT", "The growth that counts as a regression (10).", 0},
    {"min-share", "PCT", "Do not gate times below this share of wall time on both sides (1).", 0},
    {"rules", "FILE", "JSON with thresholds and budgets by path, paths to ignore, and renames.", 0},
    {"force", NULL,
     "Compare runs that are incomplete, or differ in ranks, timing method or filter.", 0},
    {"format", "text|markdown|json|junit", "The form of the report (text).", 0},
    {0}};

const kp_command kp_command_compare = {
    .name = "compare",
    .operands = "[BASE NEW]",
    .summary = "Fail if new runs are slower or larger than base runs",
    .description =
        "Gates time and GPU time on the slowest rank, wall time, calls, allocations, bytes and "
        "peak memory, and names the cause of each regression once. With several runs a side it "
        "measures the noise, and sets a stalled run aside; three or more are best. The exit "
        "status is 0 for a pass, 1 for a regression, and 2 for runs that cannot be compared.",
    .order = 110,
    .options = {options, kp_screen_options, kp_output_options},
    .examples = {{"kpreport compare base-runs new-runs",
                  "Every run in one folder against every run in another."},
                 {"kpreport compare base.json kpmpi-out --rules perf.json",
                  "Against a kept report, with the project's own limits."},
                 {"kpreport compare base-runs new-runs --format markdown -o comment.md",
                  "A comment for a pull request."}},
    .run = run,
};
