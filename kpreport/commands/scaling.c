/* kpreport scaling: speed-up and efficiency over rank counts, and the nodes that lose the time. */
#include "kpreport/commands/cli/request.h"
#include "kpreport/commands/cli/study_runs.h"
#include "kpreport/render/html/page.h"
#include "kpreport/render/scaling/report.h"

static int print(const kp_args *args, const kp_scaling *scaling, size_t top) {
  kp_screen screen;
  if (!kp_screen_open(&screen, args)) {
    return KP_EXIT_ERROR;
  }
  if (kp_arg_is(args, "format", "json")) {
    kp_scaling_json(screen.out, scaling);
  } else if (kp_arg_is(args, "format", "html")) {
    kp_html_scaling(screen.out, scaling);
  } else {
    kp_scaling_text(&screen, scaling, top ? top : SIZE_MAX);
  }
  return KP_EXIT_OK;
}

static int analyse(const kp_args *args, const kp_study *study, size_t top) {
  kp_scaling_kind kind = kp_arg(args, "strong") ? KP_STRONG_SCALING : KP_WEAK_SCALING;
  kp_scaling scaling;
  kp_error error;
  int status = kp_find_scaling(&scaling, study, kind, &error) ? print(args, &scaling, top)
                                                              : kp_complain("%s", error.text);
  kp_scaling_free(&scaling);
  return status;
}

static int run(const kp_args *args) {
  if (!kp_arg(args, "strong") == !kp_arg(args, "weak")) {
    return kp_complain("scaling needs either --strong, if all runs solve the same problem, or "
                       "--weak, if the problem grows with the ranks");
  }
  size_t top = 10;
  kp_study study = kp_study_new();
  int status = KP_EXIT_ERROR;
  if (kp_arg_count(args, "top", 0, &top) && kp_load_study(&study, args)) {
    status = analyse(args, &study, top);
  }
  kp_study_free(&study);
  return status;
}

static const kp_option options[] = {
    {"strong", NULL, "All runs solve the same problem.", 0},
    {"weak", NULL, "The problem grows with the ranks, so that each has the same work.", 0},
    {"top", "N", "How many nodes the text lists (10); 0 for all.", 0},
    {"format", "text|json|html", "The form of the report (text); html is one self-contained page.",
     0},
    {0}};

const kp_command kp_command_scaling = {
    .name = "scaling",
    .operands = "--strong|--weak RUN...",
    .summary = "Show speed-up over rank counts, and what stops the code from scaling",
    .description =
        "Takes runs at different rank counts, and shows their speed-up, efficiency and efficiency "
        "factors against the smallest. Each node's loss is the time that it takes beyond perfect "
        "scaling at the largest run, and the losses add up to the efficiency that is missing. Of "
        "several runs with the same rank count, the one with the median wall time is used.",
    .order = 122,
    .options = {options, kp_selection_options, kp_screen_options, kp_output_options},
    .examples = {{"kpreport scaling --strong kpmpi-out", "All runs in the output folder."},
                 {"kpreport scaling --weak 8.json 64.json 512.json --format html -o scaling.html",
                  "A page with plots, from stored reports."}},
    .run = run,
};
