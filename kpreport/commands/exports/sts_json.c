/* export --format sts-json: the noname.json of space-time-stack. */
#include "analysis/status.h"
#include "analysis/sts.h"
#include "kpreport/base/messages.h"
#include "kpreport/commands/cli/export.h"
#include "kpreport/commands/cli/output.h"
#include "kpreport/commands/cli/selection.h"

static int print(FILE *out, const kp_profile *profile, double threshold_pct) {
  /* The layout has no place to say it. */
  kp_line incomplete = kp_incomplete_line(profile);
  if (incomplete.text[0]) {
    kp_warn("%s", incomplete.text);
  }
  return kp_print_sts_json(out, profile, threshold_pct) ? KP_EXIT_OK : kp_complain("out of memory");
}

static int run(const kp_args *args) {
  double threshold_pct = KP_DEFAULT_THRESHOLD_PCT;
  bool ok = kp_arg_number(args, "threshold", 0, 100, &threshold_pct);
  kp_profile *profile = ok ? kp_load_selected(args) : NULL;
  FILE *out = profile ? kp_output(args) : NULL;
  int status = out ? print(out, profile, threshold_pct) : KP_EXIT_ERROR;
  kp_profile_free(profile);
  return status;
}

const kp_export kp_export_sts_json = {"sts-json", "the noname.json of space-time-stack.", run};
