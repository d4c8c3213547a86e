/* kpreport counters: the events that COUNTERS counted. */
#include "kpreport/query/roofline/counters.h"

#include "kpreport/commands/cli/request.h"
#include "kpreport/render/text/roofline.h"

static bool answer(kp_request *request) {
  kp_print_counters(&request->view, kp_arg(request->args, "per-second"));
  return true;
}

static const char *lacks(const kp_profile *profile) {
  return kp_counters_of(profile).event_count ? NULL : "counts of events (see KPMPI_COUNTERS)";
}

static int run(const kp_args *args) {
  return kp_handle(args, (kp_handler){.answer = answer, .lacks = lacks, .cuts_labels = true});
}

static const kp_option options[] = {
    {"per-second", NULL, "Divide each count by the time of its row.", 0}, {0}};

const kp_command kp_command_counters = {
    .name = "counters",
    .summary = "List the processor's events by label",
    .description = "Lists the events that KPMPI_COUNTERS counted in each kernel, region and MPI "
                   "call, with what it calls. Where the events allow, it adds instructions per "
                   "cycle (IPC), the clock rate, and the shares of misses.",
    .order = 71,
    .options = {options, kp_limit_options, kp_selection_options, kp_screen_options,
                kp_output_options},
    .examples = {{"kpreport counters", "After a run with KPMPI_COUNTERS=cycles,instructions."}},
    .run = run,
};
