/* kpreport html: one self-contained page. */
#include <unistd.h>

#include "kpreport/commands/cli/request.h"
#include "kpreport/commands/cli/work_options.h"
#include "kpreport/render/html/page.h"

static const kp_option options[] = {
    {"base", "PATH", "Colour the flame graph by its change from this run, and list what changed.",
     0},
    {0}};

/* The run at `path`, narrowed as the page's is. NULL after printing an error. */
static kp_profile *load_base(const char *path, kp_narrowing given) {
  kp_selection selection;
  kp_profile *base =
      kp_selection_open(&selection, &path, 1, given) ? kp_selection_load(&selection, 0) : NULL;
  kp_selection_close(&selection);
  return base;
}

static bool answer(kp_request *request) {
  const char *base_path = kp_arg(request->args, "base");
  kp_profile *base = base_path ? load_base(base_path, request->selection.given) : NULL;
  if (base_path && !base) {
    return false;
  }
  kp_page_content page = {&request->selection, request->profile, base,
                          .sites = request->view.sites};
  kp_over_time over_time = {0};
  bool ok = kp_roofline_for(request, &page.roofline) && kp_page_content_read(&page) &&
            kp_over_time_read(&over_time, &request->selection, request->profile);
  if (ok) {
    kp_html_report(request->out, &page, &over_time);
  }
  kp_over_time_free(&over_time);
  kp_page_content_free(&page);
  kp_roofline_free(&page.roofline);
  kp_profile_free(base);
  return ok;
}

static int run(const kp_args *args) {
  if (!kp_arg(args, "output") && isatty(STDOUT_FILENO)) {
    return kp_complain("html writes a web page: name a file for it, as in -o report.html");
  }
  return kp_handle(args, (kp_handler){.answer = answer});
}

const kp_command kp_command_html = {
    .name = "html",
    .summary = "Write a web page with a flame graph and a heat map of ranks",
    .description =
        "Writes one page that opens from disk or as a CI artifact and needs no network. It has the "
        "findings of advise, the run over time, a flame graph, the top-down and bottom-up trees, a "
        "heat map of the "
        "ranks, and memory. The heat map shows single kernels only if the rank files are given. "
        "The ranks' events and memory over time need a run with KPMPI_TIMELINE=1.",
    .order = 140,
    .options = {options, kp_work_options, kp_selection_options, kp_output_options},
    .examples = {{"kpreport html -o report.html", "The newest run in kpmpi-out."},
                 {"kpreport html --base base.json -o change.html",
                  "The same, against an earlier run."}},
    .run = run,
};
