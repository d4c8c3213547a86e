/* kpreport tuning: what TUNE tried, chose and gained. */
#include "kpreport/render/text/tuning.h"
#include "kpreport/commands/cli/request.h"
#include "kpreport/query/views/tuning.h"

static const char *lacks(const kp_profile *profile) {
  return kp_was_tuned(profile) ? NULL : "the searches that KPMPI_TUNE records";
}

static int run(const kp_args *args) {
  return kp_handle(args, (kp_handler){.print = kp_print_tuning, .lacks = lacks});
}

static const kp_option options[] = {
    {"top", "N", "Show N choices of each search (default 10); 0 shows all.", 0}, {0}};

const kp_command kp_command_tuning = {
    .name = "tuning",
    .summary = "Show what the tuner tried, chose and gained",
    .description = "For a run that was recorded with KPMPI_TUNE, shows for each kernel or set of "
                   "variables which values were chosen, how they compare with the default, and "
                   "the times of the values that were tried.",
    .order = 77,
    .options = {options, kp_selection_options, kp_screen_options, kp_output_options},
    .examples = {{"KOKKOS_TUNE_INTERNALS=1 KPMPI_TUNE=app.tuning kpreport run -- ./app",
                  "Tune team sizes and tiles."},
                 {"kpreport tuning", "See what that gained."}},
    .run = run,
};
