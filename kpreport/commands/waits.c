/* kpreport waits: who waited for whom and why, and how efficient the run was. */
#include "kpreport/render/text/waits.h"
#include "kpreport/commands/cli/request.h"

static const kp_option options[] = {
    {"threshold", "PCT",
     "Hide causes and calls that take less than PCT percent of wall time (default 0.1).", 0},
    {"top", "N", "Show N rows of each table, or all of them with 0 (default 10).", 0},
    {0}};

static int run(const kp_args *args) {
  return kp_handle(args, (kp_handler){.print = kp_print_waits});
}

const kp_command kp_command_waits = {
    .name = "waits",
    .summary = "Show who waited for whom in MPI, why, and the parallel efficiency",
    .description =
        "Splits the time in MPI calls into waiting for a late rank and transfer, and charges the "
        "waiting to the rank that came late and to the kernel, copy, fence or host function that "
        "it was in for longer than the others. This works also when the late rank changes from "
        "step to step. It gives the parallel efficiency and its factors, the pairs of ranks that "
        "exchange most, and the sizes of their messages. Waiting is estimated from a sample of the "
        "calls, and needs no timeline.",
    .order = 52,
    .options = {options, kp_selection_options, kp_site_options, kp_screen_options,
                kp_output_options},
    .examples = {{"kpreport waits", "The causes of waiting, the costliest first."},
                 {"kpreport waits --sites", "The same, with each line that calls MPI."}},
    .run = run,
};
