/* kpreport kernels: the flat profile, and the sections and marks. */
#include "kpreport/commands/cli/request.h"
#include "kpreport/render/text/reports.h"

static int run(const kp_args *args) {
  return kp_handle(args, (kp_handler){.print = kp_print_kernels, .cuts_labels = true});
}

const kp_command kp_command_kernels = {
    .name = "kernels",
    .summary = "List kernels, MPI calls and regions by label",
    .description = "Lists kernels and copies, MPI calls, fences and regions by label, and then the "
                   "sections and marks. Each label is summed over all the places that call it, and "
                   "recursion counts once. Figures are means over ranks; min and max are the times "
                   "of the fastest and the slowest rank. For work on a GPU, the order of rows and "
                   "the columns min, max, imbal, slowest and per call use its GPU time.",
    .order = 30,
    .options = {kp_limit_options, kp_selection_options, kp_site_options, kp_screen_options,
                kp_output_options},
    .examples = {{"kpreport kernels --sites", "The costliest kernels, with their source lines."},
                 {"kpreport kernels --ignore setup --threshold 1",
                  "What takes 1% or more, without what runs in setup."}},
    .run = run,
};
