/* kpreport top-down: the call tree. */
#include "kpreport/base/memory.h"
#include "kpreport/commands/cli/request.h"
#include "kpreport/render/text/reports.h"

static void print(kp_text_view *view) {
  kp_outline outline;
  kp_check_memory(kp_outline_top_down(&outline, view->profile, view->options.limits));
  kp_print_outline(view, &outline);
  kp_outline_free(&outline);
}

static int run(const kp_args *args) { return kp_handle(args, (kp_handler){.print = print}); }

const kp_command kp_command_top_down = {
    .name = "top-down",
    .summary = "Show the tree of regions, kernels and MPI calls",
    .description =
        "Shows the tree of regions, kernels and MPI calls. Figures are means over ranks. The "
        "columns are:\n"
        "\n"
        "time, wall%: the time on the host, and its share of wall time.\n"
        "gpu, gpu%: the same for time on the GPU.\n"
        "kernels, mpi, other: how a region's time splits into kernels and copies, MPI calls, and "
        "the rest.\n"
        "self: the share of a region's time that is in none of its children.\n"
        "imbal, slowest: how far the slowest rank is above the mean, and which rank that is.\n"
        "kernels/s: kernels launched per second.\n"
        "peak: the highest memory use that an allocation in the region brought a rank to.",
    .order = 10,
    .options = {kp_limit_options, kp_selection_options, kp_site_options, kp_screen_options,
                kp_output_options},
    .examples = {{"kpreport top-down", "The newest run in kpmpi-out."},
                 {"kpreport top-down --focus solve --threshold 1 --sites",
                  "What takes 1% or more in and beneath solve, with source lines."},
                 {"kpreport top-down --ranks 3 --depth 2", "The top two levels on rank 3."}},
    .run = run,
};
