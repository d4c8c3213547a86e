/* kpreport imbalance: what perfect balance would save, and who waits for whom. */
#include "kpreport/commands/cli/request.h"
#include "kpreport/render/text/reports.h"

static const kp_option options[] = {
    {"threshold", "PCT", "Hide what would save under PCT percent of wall time (0.1).", 0}, {0}};

static int run(const kp_args *args) {
  return kp_handle(args, (kp_handler){.print = kp_print_imbalance});
}

const kp_command kp_command_imbalance = {
    .name = "imbalance",
    .summary = "Show what perfect balance would save, and the slow rank",
    .description =
        "Lists kernels, and regions by their self time, by the slowest rank's time less the mean: "
        "what perfect balance would save. GPU work counts with its GPU time. A cause is listed "
        "once, not again for each region around it. Time in MPI is shown apart, since the ranks "
        "that wait there are not the slow ones. If the slow rank changes from step to step, "
        "totals look even; kpreport advise finds that.",
    .order = 50,
    .options = {options, kp_selection_options, kp_site_options, kp_screen_options,
                kp_output_options},
    .examples = {{"kpreport imbalance", "The slow rank, its host, and the kernels at fault."},
                 {"kpreport imbalance --ranks 1-63", "The same without rank 0."}},
    .run = run,
};
