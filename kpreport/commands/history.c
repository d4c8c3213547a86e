/* kpreport history: trends and change points over many runs. */
#include <stdlib.h>

#include "kpreport/base/memory.h"
#include "kpreport/base/messages.h"
#include "kpreport/base/workers.h"
#include "kpreport/commands/cli/gate.h"
#include "kpreport/commands/cli/output.h"
#include "kpreport/render/history/report.h"
#include "kpreport/render/html/page.h"

/* Runs are read side by side, and added in their order. */
typedef struct {
  kp_history *history;
  const kp_run_list *list;
  kp_profile **profiles;
  kp_error *errors;
} loading;

static void read_run(void *context, size_t i) {
  const loading *in = context;
  kp_load_options options = {.quiet = in->history->index.by_label};
  in->profiles[i] = kp_run_load(in->list->runs[i], &options, &in->errors[i]);
}

static void add_run(void *context, size_t i) {
  const loading *in = context;
  if (in->profiles[i]) {
    kp_history_add(in->history, in->profiles[i], kp_run_name(in->list->runs[i]));
  } else {
    kp_history_skip(in->history, kp_run_name(in->list->runs[i]), in->errors[i].text);
  }
  kp_profile_free(in->profiles[i]);
}

static void load(kp_history *history, const kp_run_list *list, const kp_rules *rules,
                 bool by_label) {
  *history = (kp_history){.index = kp_path_index_new(rules, by_label)};
  loading in = {history, list, (kp_profile **)kp_xcalloc(list->count, sizeof(kp_profile *)),
                kp_xcalloc(list->count, sizeof *in.errors)};
  kp_run_jobs("reading runs", list->count, read_run, add_run, &in);
  free((void *)in.profiles);
  free(in.errors);
}

static int print(const kp_args *args, const kp_history *history) {
  for (size_t i = 0; i < history->skipped_count; i++) {
    kp_warn("%s is left out: %s", history->skipped[i].source, history->skipped[i].reason);
  }
  for (size_t i = 0; i < history->index.note_count; i++) {
    kp_warn("%s", history->index.notes[i]);
  }
  kp_screen screen;
  if (!kp_screen_open(&screen, args)) {
    return KP_EXIT_ERROR;
  }
  if (!kp_arg(args, "format") || kp_arg_is(args, "format", "text")) {
    kp_history_text(&screen, history);
  } else if (kp_arg_is(args, "format", "json")) {
    kp_history_json(screen.out, history);
  } else {
    kp_html_history(screen.out, history);
  }
  return KP_EXIT_OK;
}

static int show(const kp_args *args, const kp_rules *rules, size_t top) {
  kp_run_list list;
  kp_history history = {0};
  kp_error error;
  bool ok = kp_find_runs(args->paths, args->path_count, &list, &error);
  if (ok) {
    load(&history, &list, rules, false);
    if (history.index.needs_labels) {
      kp_history_free(&history);
      load(&history, &list, rules, true);
    }
    ok = kp_history_analyse(&history, kp_arg(args, "group-by"), top, &error);
  }
  int status = ok ? print(args, &history) : kp_complain("%s", error.text);
  kp_history_free(&history);
  kp_run_list_free(&list);
  return status;
}

static int run(const kp_args *args) {
  kp_rules rules = {.threshold = 0.05};
  size_t top = 20;
  int status = kp_read_rules(&rules, args) && kp_arg_count(args, "top", 0, &top)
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
