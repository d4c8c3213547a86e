#include "kpreport/commands/cli/gate.h"

#include "kpreport/base/messages.h"
#include "kpreport/base/text_file.h"
#include "kpreport/commands/cli/output.h"
#include "kpreport/load/compared_windows.h"
#include "kpreport/render/compare/report.h"

const kp_option kp_gate_options[] = {
    {"threshold", "PCT", "The growth that counts as a regression (10).", 0},
    {"min-share", "PCT", "Do not gate what is below this share of wall time or of memory (1).", 0},
    {"rules", "FILE", "JSON with thresholds and budgets by path, paths to ignore, and renames.", 0},
    {"strict", NULL, "Exit with status 3 if the verdict is unsettled.", 0},
    {"force", NULL,
     "Compare runs that are incomplete, or differ in ranks, timing method or filter.", 0},
    {"format", "text|markdown|json|junit", "The form of the report (text).", 0},
    {0}};

static bool read_rules_file(kp_rules *rules, const char *path) {
  kp_error error;
  cJSON *file = kp_read_json_file(path, &error);
  if (!file) {
    kp_complain("%s", error.text);
    return false;
  }
  bool ok = kp_rules_parse(rules, file, &error);
  if (!ok) {
    kp_complain("%s: %s", path, error.text);
  }
  cJSON_Delete(file);
  return ok;
}

static bool read_share(const kp_args *args, const char *name, double most, double *share) {
  double percent = *share * 100;
  bool ok = kp_arg_number(args, name, 0, most, &percent);
  *share = percent / 100;
  return ok;
}

bool kp_read_rules(kp_rules *rules, const kp_args *args) {
  const char *path = kp_arg(args, "rules");
  if (kp_arg_at(args, "rules", 1)) {
    kp_complain("--rules takes one file");
    return false;
  }
  rules->now = time(NULL);
  if (path && !read_rules_file(rules, path)) {
    return false;
  }
  return read_share(args, "threshold", KP_MOST_THRESHOLD_PCT, &rules->threshold) &&
         read_share(args, "min-share", 100, &rules->min_share);
}

static bool add_runs(kp_comparison *comparison, const kp_run_list sides[2], const kp_period *period,
                     kp_error *error) {
  bool quiet = comparison->index.by_label;
  kp_compared_windows windows = {0};
  for (kp_side side = KP_BASE; side <= KP_NEW; side++) {
    for (size_t i = 0; i < sides[side].count; i++) {
      const char *name = kp_run_name(sides[side].runs[i]);
      kp_profile *profile = kp_run_load_period(sides[side].runs[i], period, quiet, error);
      if (!profile || !kp_prepare_window_to_compare(&windows, profile, name, error)) {
        kp_profile_free(profile);
        return false;
      }
      kp_comparison_add(comparison, side, profile, name);
      kp_profile_free(profile);
    }
  }
  if (windows.note.text[0]) {
    kp_add_note(&comparison->index, "%s", windows.note.text);
  }
  return true;
}

bool kp_load_comparison(kp_comparison *comparison, const kp_rules *rules,
                        const kp_run_list sides[2], const kp_period *period, kp_error *error) {
  kp_comparison_open(comparison, rules, false);
  bool loaded = add_runs(comparison, sides, period, error);
  if (loaded && comparison->index.needs_labels) {
    kp_comparison_free(comparison);
    kp_comparison_open(comparison, rules, true);
    loaded = add_runs(comparison, sides, period, error);
  }
  return loaded;
}

int kp_report_comparison(const kp_comparison *comparison, const kp_args *args) {
  kp_screen screen;
  if (!kp_screen_open(&screen, args)) {
    return KP_EXIT_ERROR;
  }
  if (!kp_arg(args, "format") || kp_arg_is(args, "format", "text")) {
    kp_comparison_text(&screen, comparison);
  } else if (kp_arg_is(args, "format", "markdown")) {
    kp_comparison_markdown(&screen, comparison);
  } else if (kp_arg_is(args, "format", "json")) {
    kp_comparison_json(&screen, comparison);
  } else {
    kp_comparison_junit(&screen, comparison);
  }
  if (kp_arg(args, "strict") && !kp_comparison_is_settled(comparison)) {
    return KP_EXIT_UNSETTLED;
  }
  return kp_comparison_failed(comparison) ? KP_EXIT_REGRESSION : KP_EXIT_OK;
}
