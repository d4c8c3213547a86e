/* kpreport json: the whole profile, for scripts and as a baseline. */
#include <stdlib.h>

#include "kpreport/base/memory.h"
#include "kpreport/commands/cli/request.h"
#include "kpreport/render/json/write.h"

/* A report that holds part of a run says so, or compare would take the rest for a change. */
static void note_filters(kp_profile *profile, const char *focus, const char *ignore) {
  const char *recorded = kp_get_text(profile, KP_RUN_FILTER, 0);
  char *text = kp_xasprintf("%s%s%s%s%s", recorded, focus ? " --focus " : "", focus ? focus : "",
                            ignore ? " --ignore " : "", ignore ? ignore : "");
  kp_column_clear(profile, KP_RUN_FILTER);
  kp_put_text(profile, KP_RUN_FILTER, 0, recorded[0] ? text : text + strspn(text, " "));
  free(text);
  kp_check_memory(!profile->failed);
}

static bool answer(kp_request *request) {
  note_filters(request->profile, request->selection.given.focus, request->selection.given.ignore);
  kp_report_write(request->out, request->profile);
  return true;
}

static int run(const kp_args *args) { return kp_handle(args, (kp_handler){.answer = answer}); }

const kp_command kp_command_json = {
    .name = "json",
    .summary = "Write the whole profile as a JSON report",
    .description = "Writes every node, kernel, section, memory space, rank and warning, with no "
                   "threshold. Times are seconds and sizes bytes. The same input gives the same "
                   "bytes, and other commands read the report in place of the run.",
    .order = 90,
    .options = {kp_selection_options, kp_output_options},
    .examples = {{"kpreport json -o base.json", "Keep the newest run as a baseline."},
                 {"kpreport json | jq '.kernels[0]'", "Show the costliest label."},
                 {"kpreport json --ranks 0 --focus solve", "One region on one rank."}},
    .run = run,
};
