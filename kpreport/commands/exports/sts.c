/* export --format sts: the text report of space-time-stack. */
#include "analysis/sts.h"

#include "kpreport/base/messages.h"
#include "kpreport/commands/cli/export.h"
#include "kpreport/commands/cli/output.h"
#include "kpreport/query/views/callers.h"

static int print(const kp_args *args, const kp_selection *selection, const kp_profile *profile,
                 double threshold_pct) {
  kp_profile *tree = kp_sts_tree(profile);
  if (!tree) {
    return kp_complain("out of memory");
  }
  kp_outline callers;
  bool ok = kp_find_callers(&callers, selection, tree, kp_sts_tree, (kp_limits){threshold_pct, 0});
  FILE *out = ok ? kp_output(args) : NULL;
  int status = !out ? KP_EXIT_ERROR
               : kp_print_sts_with(out, profile, tree, &callers, threshold_pct)
                   ? KP_EXIT_OK
                   : kp_complain("out of memory");
  kp_outline_free(&callers);
  kp_profile_free(tree);
  return status;
}

static int run(const kp_args *args) {
  double threshold_pct = KP_DEFAULT_THRESHOLD_PCT;
  if (!kp_arg_number(args, "threshold", 0, 100, &threshold_pct)) {
    return KP_EXIT_ERROR;
  }
  kp_selection selection;
  kp_profile *profile = kp_selection_open(&selection, args) ? kp_selection_load(&selection) : NULL;
  int status = profile ? print(args, &selection, profile, threshold_pct) : KP_EXIT_ERROR;
  kp_profile_free(profile);
  kp_selection_close(&selection);
  return status;
}

const kp_export kp_export_sts = {"sts", "the text report of space-time-stack.", run};
