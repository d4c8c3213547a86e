/* kpreport ranks: one line for each rank, or for each host. */
#include "kpreport/commands/cli/request.h"
#include "kpreport/render/text/reports.h"

static const char *lacks(const kp_profile *profile) {
  return kp_row_count(profile, KP_TABLE_RANKS) ? NULL : "figures for each rank";
}

static const kp_option options[] = {
    {"by", "rank|host", "One line for each rank (the default), or for each host.", 0}, {0}};

static int run(const kp_args *args) {
  return kp_handle(args, (kp_handler){.print = kp_print_ranks, .lacks = lacks});
}

const kp_command kp_command_ranks = {
    .name = "ranks",
    .summary = "Show each rank's host, cores, GPU, time and memory",
    .description = "Shows one line for each rank: its host, the cores that it may use, its wall "
                   "time split into kernels and copies, MPI calls, fences and the rest, the peak "
                   "of its Views in the memory space where that is highest, and its peak resident "
                   "memory (RSS). With GPU timing it adds the share of wall time in which the rank "
                   "kept its GPU busy, the bandwidth of its copies, the peak of all its device "
                   "memory, the unified memory that migrated, and the name of the GPU.",
    .order = 60,
    .options = {options, kp_selection_options, kp_screen_options, kp_output_options},
    .examples = {{"kpreport ranks --by host", "Find a slow or full host."},
                 {"kpreport ranks --focus solve", "Each rank's kernel and MPI time in solve."}},
    .run = run,
};
