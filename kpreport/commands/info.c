/* kpreport info: what was run, how it was recorded, and what went wrong. */
#include "kpreport/commands/cli/request.h"
#include "kpreport/render/text/reports.h"

static int run(const kp_args *args) {
  return kp_handle(args, (kp_handler){.print = kp_print_info});
}

const kp_command kp_command_info = {
    .name = "info",
    .summary = "Describe the run, its warnings and its unfinished ranks",
    .description = "Shows the command, ranks and hosts of a run, how it was timed, its metadata "
                   "and its warnings. For a run that crashed, hung or was killed, it groups the "
                   "unfinished ranks by where they stopped. If ranks have made no progress for "
                   "KPMPI_STALL seconds, it says which rank the others wait for, at which line, "
                   "and why.",
    .order = 80,
    .options = {kp_rank_options, kp_output_options},
    .examples = {{"kpreport info", "The newest run in kpmpi-out."},
                 {"kpreport info base.json", "What a baseline was recorded with."}},
    .run = run,
};
