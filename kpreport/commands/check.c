/* kpreport check: where a View first held a NaN or an infinity. */
#include "kpreport/commands/cli/request.h"
#include "kpreport/query/views/non_finite.h"
#include "kpreport/render/text/non_finite.h"

static const char *lacks(const kp_profile *profile) {
  return kp_was_checked(profile) ? NULL : "the scans that KPMPI_CHECK records";
}

static int run(const kp_args *args) {
  return kp_handle(args, (kp_handler){.print = kp_print_non_finite, .lacks = lacks});
}

static const kp_option options[] = {
    {"top", "N", "Show N of the later findings (default 10); 0 shows all.", 0}, {0}};

const kp_command kp_command_check = {
    .name = "check",
    .summary = "Show where a View first held a NaN or an infinity",
    .description = "For a run that was recorded with KPMPI_CHECK, names the first kernel or copy "
                   "after which a View held a NaN or an infinity, with the rank, the number of the "
                   "call, its source line and the index. It also gives the KPMPI_DUMP setting that "
                   "writes that View before and after that call.",
    .order = 76,
    .options = {options, kp_selection_options, kp_screen_options, kp_output_options},
    .examples = {{"KPMPI_CHECK='^(u|flux)$' kpreport run -- ./app", "Check the Views u and flux."},
                 {"kpreport check", "See what that found."}},
    .run = run,
};
