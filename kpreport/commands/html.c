/* kpreport html: one self-contained page. */
#include <unistd.h>

#include "kpreport/base/messages.h"
#include "kpreport/commands/cli/output.h"
#include "kpreport/render/html/report.h"

static const kp_option options[] = {
    {"base", "PATH", "Colour the flame graph by its change from this run, and list what changed.",
     0},
    {0}};

static int write_page(const kp_html_report *report, const kp_args *args) {
  FILE *out = kp_output(args);
  if (!out) {
    return KP_EXIT_ERROR;
  }
  return kp_html_report_write(out, report) ? KP_EXIT_OK : kp_complain("out of memory");
}

static int run(const kp_args *args) {
  if (!kp_arg(args, "output") && isatty(STDOUT_FILENO)) {
    return kp_complain("a page is not for a terminal: name a file, as in -o report.html");
  }
  kp_html_report report;
  int status = kp_html_report_load(&report, args) ? write_page(&report, args) : KP_EXIT_ERROR;
  kp_html_report_free(&report);
  return status;
}

const kp_command kp_command_html = {
    .name = "html",
    .summary = "One self-contained page, with a flame graph and a heat map of ranks",
    .description =
        "Writes a page that opens from disk or as a CI artifact and needs no network: the findings "
        "of advise, a flame graph, the top-down and bottom-up trees, a heat map of ranks, and "
        "memory. From a merged file or a JSON report the heat map has each rank's summary only. "
        "Memory over time needs a run with KPMPI_TIMELINE=1.",
    .order = 140,
    .options = {options, kp_selection_options, kp_output_options},
    .examples = {{"kpreport html -o report.html", "The newest run in kpmpi-out."},
                 {"kpreport html --base base.json -o change.html",
                  "The same, against an earlier run."}},
    .run = run,
};
