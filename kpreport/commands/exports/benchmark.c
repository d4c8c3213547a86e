#include "kpreport/commands/cli/export.h"
#include "kpreport/commands/cli/output.h"
#include "kpreport/commands/cli/selection.h"
#include "kpreport/render/exports/dashboards.h"

static int run(const kp_args *args) {
  kp_profile *profile = kp_load_selected(args);
  FILE *out = profile ? kp_output(args) : NULL;
  if (out) {
    kp_write_benchmark(out, profile);
  }
  kp_profile_free(profile);
  return out ? KP_EXIT_OK : KP_EXIT_ERROR;
}

const kp_export kp_export_benchmark = {
    "benchmark", "Times and peak memory for github-action-benchmark (customSmallerIsBetter).", run};
