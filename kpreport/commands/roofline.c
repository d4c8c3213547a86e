/* kpreport roofline: each kernel's rates, against the hardware's ceilings. */
#include "kpreport/render/json/roofline.h"

#include "kpreport/commands/cli/request.h"
#include "kpreport/commands/cli/work_options.h"
#include "kpreport/render/text/roofline.h"

static bool answer(kp_request *request) {
  kp_roofline roofline;
  if (!kp_roofline_for(request, &roofline)) {
    return false;
  }
  if (kp_arg_is(request->args, "format", "json")) {
    kp_json_roofline(&(kp_json){.out = request->out, .line_depth = 2}, NULL, request->profile,
                     &roofline);
  } else {
    kp_print_roofline(&request->view, &roofline);
  }
  kp_roofline_free(&roofline);
  return true;
}

static int run(const kp_args *args) { return kp_handle(args, (kp_handler){.answer = answer}); }

static const kp_option options[] = {
    {"format", "text|json", "How to write the rates (default text).", 0}, {0}};

const kp_command kp_command_roofline = {
    .name = "roofline",
    .summary = "Show how far each kernel is from the hardware's limit",
    .description =
        "Shows the GB/s and GFLOP/s of each kernel, and its share of the ceiling that bounds it. "
        "Kokkos does not tell how much work a kernel does, so that comes from kpmpi_work in the "
        "program, or from --work. For kernels on an NVIDIA GPU it prints an ncu command that "
        "measures their work. A GPU's ceilings are in the run, and a host's come from --ceilings. "
        "kpreport html takes the same two options, and draws the plot.",
    .order = 72,
    .options = {options, kp_work_options, kp_selection_options, kp_screen_options,
                kp_output_options},
    .examples = {{"kpreport roofline --ceilings ceilings.json",
                  "For a program that calls kpmpi_work."},
                 {"kpreport roofline --work work.csv", "With the work that ncu measured."}},
    .run = run,
};
