/* kpreport history: trends and change points over many runs. */
#include <stdlib.h>
#include <string.h>

#include "kpreport/base/messages.h"
#include "kpreport/commands/cli/output.h"
#include "kpreport/query/history/history.h"
#include "kpreport/render/html/history_page.h"

static bool print_page(FILE *out, const kp_history *history) {
  char *json = NULL;
  size_t length = 0;
  FILE *memory = open_memstream(&json, &length);
  if (memory) {
    kp_history_json(memory, history);
  }
  bool ok = memory && fclose(memory) == 0;
  if (ok) {
    /* A failed write shows in the stream's error flag, which main reports. */
    (void)kp_html_history(out, json, length);
  } else {
    kp_complain("out of memory");
  }
  free(json);
  return ok;
}

static bool print(const kp_args *args, const kp_history *history) {
  const char *format = kp_arg(args, "format");
  kp_screen screen;
  if (!kp_screen_open(&screen, args)) {
    return false;
  }
  if (format && strcmp(format, "json") == 0) {
    kp_history_json(screen.out, history);
    return true;
  }
  return format && strcmp(format, "html") == 0 ? print_page(screen.out, history)
                                               : kp_history_text(&screen, history);
}

static int show(const kp_args *args, const kp_rules *rules, size_t top) {
  kp_run_list list;
  kp_history history = {0};
  kp_error error;
  bool ok = kp_find_runs(args->paths, args->path_count, &list, &error) &&
            kp_history_load(&history, &list, rules, &error) &&
            kp_history_analyse(&history, kp_arg(args, "group-by"), top, &error);
  int status = !ok                     ? kp_complain("%s", error.text)
               : print(args, &history) ? KP_EXIT_OK
                                       : KP_EXIT_ERROR;
  kp_history_free(&history);
  kp_run_list_free(&list);
  return status;
}

static int run(const kp_args *args) {
  kp_rules rules = {.threshold = 0.05};
  size_t top = 20;
  int status = kp_rules_read(&rules, args) && kp_arg_count(args, "top", 0, &top)
                   ? show(args, &rules, top)
                   : KP_EXIT_ERROR;
  kp_rules_free(&rules);
  return status;
}

static const kp_option options[] = {
    {"group-by", "KEY",
     "Set runs side by side by a META key, or by host, program, ranks or timing.", 0},
    {"top", "N", "How many of the costliest nodes to follow (20).", 0},
    {"threshold", "PCT", "The smallest step or drift to report (5).", 0},
    {"rules", "FILE", "The rules of compare: thresholds, budgets, paths to ignore, and renames.",
     0},
    {"format", "text|json|html", "The form of the report (text); html is one self-contained page.",
     0},
    {0}};

const kp_command kp_command_history = {
    .name = "history",
    .summary = "Show trends, change points and slow drift over many runs",
    .description =
        "Orders runs and reports by their start, and follows wall time, the costliest nodes and "
        "peak memory, each on its highest rank. A change point names the run where it began, "
        "and its commit if that was recorded with KPMPI_META=commit=ID. Incomplete runs are left "
        "out.",
    .order = 120,
    .options = {options, kp_screen_options, kp_output_options},
    .examples = {{"kpreport history reports",
                  "Sparklines and change points for a folder of reports."},
                 {"kpreport history reports --group-by machine --format html -o index.html",
                  "A dashboard with the machines side by side."}},
    .run = run,
};
