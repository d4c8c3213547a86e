/* kpreport export: hands the arguments to the format that --format names. */
#include "kpreport/commands/cli/export.h"

#include <stdlib.h>
#include <string.h>

#include "kpreport/base/messages.h"
#include "kpreport/commands/cli/output.h"
#include "kpreport/commands/cli/selection.h"
#include "kpreport/query/timeline/window.h"

#define KP_ENTRY(symbol) extern const kp_export symbol;
#include "exports.inc"
#undef KP_ENTRY

static const kp_export *const exports[] = {
#define KP_ENTRY(symbol) &(symbol),
#include "exports.inc"
#undef KP_ENTRY
    NULL};

/* The options that only some formats can honour, and how the names of those formats start. */
static const struct {
  const char *option;
  const char *formats;
} limited[] = {{"threshold", "sts"}, {"from", "chrome"}, {"to", "chrome"}};

static char choices[256];
static char description[2048] = "Writes a run in a format that another tool reads:\n";

static void append(char *text, size_t size, const char *before, const char *more) {
  size_t length = strlen(text);
  snprintf(text + length, size - length, "%s%s", before, more);
}

/* Parsing and help read the command's table before the command runs. */
__attribute__((constructor)) static void list_formats(void) {
  for (const kp_export *const *format = exports; *format; format++) {
    append(choices, sizeof choices, format == exports ? "" : "|", (*format)->name);
    append(description, sizeof description, "\n", (*format)->name);
    append(description, sizeof description, ": ", (*format)->summary);
  }
}

static int run_format(const kp_export *format, const kp_args *args) {
  for (size_t i = 0; i < sizeof limited / sizeof *limited; i++) {
    const char *formats = limited[i].formats;
    if (kp_arg(args, limited[i].option) && strncmp(format->name, formats, strlen(formats)) != 0) {
      return kp_complain("--format %s cannot honour --%s, which is for --format %s", format->name,
                         limited[i].option, formats);
    }
  }
  return format->run(args);
}

static int run(const kp_args *args) {
  const char *name = kp_arg(args, "format");
  for (const kp_export *const *format = exports; name && *format; format++) {
    if (strcmp((*format)->name, name) == 0) {
      return run_format(*format, args);
    }
  }
  return kp_complain("export needs --format %s", choices);
}

static const kp_option options[] = {
    {"format", choices, "The format to write.", 0},
    {"threshold", "PCT",
     "For sts and sts-json: leave out nodes below PCT percent of the total (0.1).", 0},
    {0}};

const kp_command kp_command_export = {
    .name = "export",
    .summary = "Write a run for Perfetto, speedscope, Hatchet and other tools.",
    .description = description,
    .order = 130,
    .options = {options, kp_selection_options, kp_window_options, kp_output_options},
    .examples = {{"kpreport export --format chrome --ranks 0-3 --from 10 --to 10.5 -o trace.json",
                  "Half a second of four ranks' timelines, to open in Perfetto."},
                 {"kpreport export --format folded | flamegraph.pl --countname ns > flame.svg",
                  "A flame graph of the mean over ranks."},
                 {"kpreport export --format hatchet -o profile.json",
                  "Every rank's tree, for hatchet.GraphFrame.from_caliper."}},
    .run = run,
};
