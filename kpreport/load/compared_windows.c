#include "kpreport/load/compared_windows.h"
#include "formats/model/estimates.h"

#include <math.h>
#include <string.h>

#include "analysis/series/window.h"
#include "formats/model/cell.h"

static uint64_t scaled(uint64_t value, long double factor) {
  return (uint64_t)fminl(roundl(value * factor), 1e19L);
}

static void scale_column(kp_profile *profile, kp_metric metric, long double factor) {
  uint32_t rows = kp_row_count(profile, kp_metric_of(profile, metric)->table);
  for (uint32_t row = 0; profile->columns[metric] && row < rows; row++) {
    kp_stat stat = kp_get_stat(profile, metric, row);
    stat.sum = (kp_u128)fminl(roundl((long double)stat.sum * factor), 1e38L);
    stat.squares = (kp_u128)fminl((long double)stat.squares * factor * factor, 1e38L);
    stat.min = scaled(stat.min, factor);
    stat.max = scaled(stat.max, factor);
    kp_set_stat(profile, metric, row, stat);
  }
}

static void scale_to_run(kp_profile *window, kp_window_facts facts) {
  long double factor = (long double)facts.run_steps * facts.step_ns / (facts.to - facts.from);
  static const kp_metric times[] = {KP_NODE_TIME,  KP_NODE_SELF,  KP_NODE_GPU,  KP_NODE_GPU_SELF,
                                    KP_LABEL_TIME, KP_LABEL_SELF, KP_LABEL_GPU, KP_LABEL_GPU_SELF};
  for (size_t i = 0; i < sizeof times / sizeof *times; i++) {
    scale_column(window, times[i], factor);
    scale_column(window, kp_gpu_error_metric(window, times[i]), factor);
  }
}

static const char *describe(kp_window_facts facts) {
  if (facts.to == 0) {
    return "a whole run";
  }
  return facts.step_ns ? "some of a run's steps" : "a part of a run that has no steps in it";
}

bool kp_prepare_window_to_compare(kp_compared_windows *windows, kp_profile *profile,
                                  const char *name, kp_error *error) {
  kp_window_facts facts = kp_window_facts_of(profile);
  if (!windows->first_name) {
    windows->first_name = name;
    windows->first_content = describe(facts);
    if (facts.to > 0) {
      kp_line_add(&windows->note,
                  "Parts of runs are compared, and their counts and memory are not judged. %sEach "
                  "run has edges of its own; here are those of %s. %s",
                  facts.step_ns ? "Times are scaled to all of a run's steps. " : "", name,
                  kp_window_line(profile).text);
    }
  }
  if (strcmp(describe(facts), windows->first_content) != 0) {
    return KP_FAIL(error,
                   "cannot compare: %s holds %s, and %s holds %s; give --from, --to or "
                   "--steady for the same part of both",
                   windows->first_name, windows->first_content, name, describe(facts));
  }
  if (facts.step_ns > 0) {
    scale_to_run(profile, facts);
  }
  if (facts.to > 0) {
    profile->unknown[KP_NODE_CALLS] = true;
    profile->unknown[KP_LABEL_CALLS] = true;
  }
  return true;
}
