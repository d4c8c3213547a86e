#include "kpreport/commands/cli/study_runs.h"

#include <string.h>

#include "kpreport/commands/cli/request.h"

static void add_run(const kp_profile *profile, const char *name, void *study) {
  kp_study_add(study, profile, name);
}

static void warn_of_other_programs(const kp_study *study) {
  for (size_t i = 1; i < study->run_count; i++) {
    const kp_study_run *first = &study->runs[0];
    const kp_study_run *other = &study->runs[i];
    if (strcmp(first->program, other->program) != 0) {
      kp_warn("these are runs of different programs: %s ran %s, and %s ran %s", first->source,
              first->program, other->source, other->program);
      return;
    }
  }
}

bool kp_load_study(kp_study *study, const kp_args *args) {
  if (!kp_each_selected_run(args, add_run, study)) {
    return false;
  }
  for (size_t i = 0; i < study->left_out_count; i++) {
    kp_warn("%s is left out: %s", study->left_out[i].source, study->left_out[i].reason);
  }
  if (study->run_count == 0) {
    kp_complain("no run is left to use");
    return false;
  }
  warn_of_other_programs(study);
  return true;
}
