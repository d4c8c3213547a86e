/* kpreport bottom-up: self time by label, and who called it. */
#include "kpreport/commands/cli/request.h"
#include "kpreport/query/views/callers.h"
#include "kpreport/render/text/reports.h"

static bool answer(kp_request *request) {
  kp_outline outline;
  bool ok = kp_find_callers(&outline, &request->selection, request->profile, NULL,
                            request->options.limits);
  if (ok) {
    kp_print_outline(&request->view, &outline);
  }
  kp_outline_free(&outline);
  return ok;
}

static int run(const kp_args *args) { return kp_handle(args, (kp_handler){.answer = answer}); }

const kp_command kp_command_bottom_up = {
    .name = "bottom-up",
    .summary = "Show where time is spent, and from where that was called",
    .description =
        "Lists each label by its self time, which is its time minus that of its children, or by "
        "its GPU time if it has any. The rows indented beneath a label split that time among its "
        "callers. The self times of the unindented rows add up to wall time. Figures are means "
        "over ranks, and the columns are those of top-down.",
    .order = 20,
    .options = {kp_limit_options, kp_selection_options, kp_site_options, kp_screen_options,
                kp_output_options},
    .examples = {{"kpreport bottom-up --depth 1", "Self time by label, without callers."},
                 {"kpreport bottom-up --focus MPI_Allreduce", "Who calls MPI_Allreduce."}},
    .run = run,
};
