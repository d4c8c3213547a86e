/* kpreport advise: what to fix, most costly first. */
#include "kpreport/commands/cli/request.h"
#include "kpreport/render/exports/exports.h"
#include "kpreport/render/text/reports.h"

static int run(const kp_args *args) {
  if (kp_arg_is(args, "format", "json")) {
    return kp_handle(args, (kp_handler){.write = kp_write_advice});
  }
  return kp_handle(args, (kp_handler){.print = kp_print_advice});
}

static const kp_option options[] = {
    {"format", "text|json", "How to write the findings (default text).", 0}, {0}};

const kp_command kp_command_advise = {
    .name = "advise",
    .summary = "Say what to fix, most costly first",
    .description = "Looks for common performance faults, and lists them by the time that a fix "
                   "could save, each with its evidence, path, source line and remedy. If a tenth "
                   "of the run is left unexplained, it says where that lies. With GPU timing it "
                   "also prints the Nsight Compute command for the costliest kernel.\n\n"
                   "The checks are hang, imbalance, moving-imbalance, growing-imbalance, drift, "
                   "outside-kernels, core-contention, bad-binding, tiny-kernels, low-occupancy, "
                   "register-spills, repeated-copy, fence-wait, allocation-churn, view-in-kernel, "
                   "memory-growth, never-freed and unnamed-kernel.\n\n"
                   "Functions and source lines need the binaries that ran; KPREPORT_DEBUG_PATH "
                   "lists further folders to search for them.",
    .order = 70,
    .options = {options, kp_window_options, kp_output_options},
    .examples = {{"kpreport advise", "What to fix in the newest run."},
                 {"kpreport advise --format json | jq '.findings[0]'", "The first, for a script."}},
    .run = run,
};
