/* kpreport functions: where the samples fell. */
#include "kpreport/commands/cli/request.h"
#include "kpreport/render/text/reports.h"

static int run(const kp_args *args) {
  return kp_handle(args, (kp_handler){.print = kp_print_functions});
}

static const kp_option options[] = {
    {"top", "N", "Show the first N rows of each table (default 10), or all for 0.", 0},
    {"threshold", "PCT",
     "Hide rows that take less than PCT percent of wall time on every rank (default 0.1).", 0},
    {0}};

const kp_command kp_command_functions = {
    .name = "functions",
    .summary = "List the functions and lines that take the time",
    .description =
        "Lists your program's functions and hot lines, outside kernels and inside them, from the "
        "samples that every run takes. It then shows where the program was off the CPU, and the "
        "MPI calls by calling line. Figures are means over ranks. The columns are:\n"
        "\n"
        "self, wall%: time on the CPU in the function and in the libraries that it calls.\n"
        "total, total%: the same with your own functions that it calls.\n"
        "system: the part of self that is spent in the operating system.\n"
        "threads: further CPU time on helper threads, such as OpenMP's.\n"
        "imbal, slowest: how far the slowest rank is above the mean, and which rank that is.\n"
        "mostly in: the library function that has over half of the time.\n"
        "blocked: time asleep, or waiting for a file or a lock.\n"
        "no core: time in which the rank was ready to run, but something else had its core.\n"
        "\n"
        "Names need the binaries that ran, and lines need -g; KPREPORT_DEBUG_PATH lists further "
        "folders to search for them.",
    .order = 35,
    .options = {options, kp_selection_options, kp_screen_options, kp_output_options},
    .examples = {{"kpreport functions", "The newest run in kpmpi-out."},
                 {"kpreport functions --focus solve --top 20",
                  "The hot code in and beneath solve."},
                 {"kpreport functions --ranks 3", "What rank 3 spends its time in."}},
    .run = run,
};
