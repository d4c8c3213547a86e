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
    .description = "Lists findings by the seconds at stake, each with its evidence, path, source "
                   "line and remedy: allocation-churn, imbalance, moving-imbalance, "
                   "outside-kernels, tiny-kernels, repeated-copy, fence-wait, bad-binding, "
                   "never-freed and unnamed-kernel. With device timing it also prints the Nsight "
                   "Compute command for the costliest kernel. Source lines need the binaries that "
                   "ran; KPREPORT_DEBUG_PATH lists further folders to look in.",
    .order = 70,
    .options = {options, kp_output_options},
    .examples = {{"kpreport advise", "What to fix in the newest run."},
                 {"kpreport advise --format json | jq '.findings[0]'", "The first, for a script."}},
    .run = run,
};
