/* kpreport top-down: the call tree. */
#include "kpreport/base/memory.h"
#include "kpreport/commands/cli/request.h"
#include "kpreport/query/views/shown_trees.h"
#include "kpreport/render/text/reports.h"

static bool answer(kp_request *request) {
  bool by_calls = kp_arg_is(request->args, "by", "calls");
  kp_text_view *view = &request->view;
  kp_profile *tree = by_calls
                         ? kp_tree_by_calls(view->profile, view->sites, view->options.filtered)
                         : kp_tree_by_regions(view->profile, view->sites, view->options.filtered);
  const kp_profile *shown = tree ? tree : view->profile;
  kp_outline outline;
  kp_check_memory(kp_outline_top_down(&outline, shown, view->options.limits));
  kp_print_shown_tree(view, &outline, shown, by_calls);
  kp_outline_free(&outline);
  kp_profile_free(tree);
  return true;
}

static int run(const kp_args *args) {
  kp_handler handler = {.answer = answer};
  if (kp_arg_is(args, "by", "calls")) {
    handler.lacks = kp_lacks_call_stacks;
  }
  return kp_handle(args, handler);
}

static const kp_option options[] = {{"by", "regions|calls",
                                     "Build the tree from the regions that the program pushes (the "
                                     "default), or from its call stacks.",
                                     0},
                                    {0}};

const kp_command kp_command_top_down = {
    .name = "top-down",
    .summary = "Show the tree of regions, kernels and MPI calls",
    .description =
        "Shows the tree of regions, kernels and MPI calls. Functions and time off the CPU fill the "
        "time between them. With --by calls, the program's own functions form the tree, so it "
        "needs no regions. Figures are means over ranks. The "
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
    .options = {options, kp_limit_options, kp_selection_options, kp_site_options, kp_screen_options,
                kp_output_options},
    .examples = {{"kpreport top-down", "The newest run in kpmpi-out."},
                 {"kpreport top-down --focus solve --threshold 1 --sites",
                  "What takes 1% or more in and beneath solve, with source lines."},
                 {"kpreport top-down --by calls --ranks 3", "The tree of rank 3's functions."}},
    .run = run,
};
