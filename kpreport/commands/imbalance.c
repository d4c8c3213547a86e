/* kpreport imbalance: what perfect balance would save, and who waits for whom. */
#include "kpreport/commands/cli/request.h"
#include "kpreport/render/text/reports.h"

static const kp_option options[] = {
    {"threshold", "PCT",
     "Hide causes that would save less than PCT percent of wall time (default 0.1).", 0},
    {0}};

static int run(const kp_args *args) {
  return kp_handle(args, (kp_handler){.print = kp_print_imbalance});
}

const kp_command kp_command_imbalance = {
    .name = "imbalance",
    .summary = "Show the slow rank, and what an even load would save",
    .description =
        "Lists kernels, and the self time of regions, by the time that an even load would save: "
        "the slowest rank's time minus the mean. Work on a GPU counts with its GPU time. Each "
        "cause is listed once, and not again for the regions around it. Time in MPI calls has its "
        "own table, because the ranks that wait there are not the slow ones. If the slow rank "
        "changes from step to step, the totals look even; kpreport advise detects that case.",
    .order = 50,
    .options = {options, kp_selection_options, kp_site_options, kp_screen_options,
                kp_output_options},
    .examples = {{"kpreport imbalance", "The slow rank, its host, and the kernels at fault."},
                 {"kpreport imbalance --ranks 1-63", "The same without rank 0."}},
    .run = run,
};
