/* kpreport bench: runs two commands in random turns until the gate's verdict is settled. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "kpreport/base/memory.h"
#include "kpreport/base/messages.h"
#include "kpreport/base/seconds.h"
#include "kpreport/commands/cli/bench_runs.h"
#include "kpreport/commands/cli/gate.h"
#include "kpreport/commands/cli/request.h"
#include "kpreport/render/compare/report.h"

enum { BAR_WIDTH = 24 };
/* A run that only ends a little late is not taken for a hung one. */
static const double hung_after_longest_runs = 3;

typedef struct {
  const char *commands[2]; /* by side; the base's is NULL where there is a baseline */
  char *paths[2];          /* where each side's runs are */
  char *folder;
  size_t max_runs;
  double max_seconds;
  kp_rules rules;
  kp_period period;
  kp_judging judging;
  double started;
  double longest_run;
  size_t runs; /* a side, so far */
} bench;

/* The line is left with the cursor at its start, so that a message replaces it. */
static void draw_bar(const bench *b) {
  double done = fmax((double)b->runs / (double)b->max_runs,
                     (kp_seconds_on(CLOCK_MONOTONIC) - b->started) / b->max_seconds);
  char bar[BAR_WIDTH + 1] = "";
  memset(bar, '#', (size_t)(fmin(done, 1) * BAR_WIDTH));
  fprintf(stderr, "\rkpreport: [%-*s] run %zu of at most %zu a side\033[K\r", BAR_WIDTH, bar,
          b->runs + 1, b->max_runs);
}

static bool take_run(bench *b, kp_side side, kp_error *error) {
  double start = kp_seconds_on(CLOCK_MONOTONIC);
  double seconds =
      fmax(b->started + b->max_seconds - start, hung_after_longest_runs * b->longest_run);
  bool taken = kp_take_bench_run(b->folder, side, b->runs, b->commands[side], seconds, error);
  b->longest_run = fmax(b->longest_run, kp_seconds_on(CLOCK_MONOTONIC) - start);
  return taken;
}

/* Which side goes first is drawn anew each time, so that no rhythm of the machine favours one. */
static bool take_turn(bench *b, kp_error *error) {
  kp_side side = random() & 1 ? KP_BASE : KP_NEW;
  bool on_terminal = isatty(STDERR_FILENO);
  bool taken = true;
  if (on_terminal) {
    draw_bar(b);
  }
  b->runs++;
  for (int turn = 0; taken && turn < 2; turn++) {
    if (b->commands[side]) {
      taken = take_run(b, side, error);
    }
    side = side == KP_BASE ? KP_NEW : KP_BASE;
  }
  if (on_terminal) {
    fputs("\033[K", stderr);
  }
  return taken;
}

static bool has_time_for_a_turn(const bench *b) {
  double spent = kp_seconds_on(CLOCK_MONOTONIC) - b->started;
  return b->runs == 0 || spent + spent / (double)b->runs <= b->max_seconds;
}

/* Replaces the comparison by one of all runs so far. */
static bool look(const bench *b, kp_comparison *comparison, kp_error *error) {
  kp_run_list sides[2] = {{0}, {0}};
  kp_comparison_free(comparison);
  *comparison = (kp_comparison){0};
  bool judged = kp_find_runs((const char *const *)&b->paths[KP_BASE], 1, &sides[KP_BASE], error) &&
                kp_find_runs((const char *const *)&b->paths[KP_NEW], 1, &sides[KP_NEW], error) &&
                kp_load_comparison(comparison, &b->rules, sides, &b->period, error) &&
                kp_comparison_judge(comparison, b->judging, error);
  kp_run_list_free(&sides[KP_BASE]);
  kp_run_list_free(&sides[KP_NEW]);
  return judged;
}

/* A job in CI wants several formats, and running again for each would cost minutes. */
static bool keep_reports(const bench *b, const kp_comparison *comparison, kp_error *error) {
  static const struct {
    const char *name;
    void (*write)(const kp_screen *, const kp_comparison *);
  } reports[] = {{"verdict.md", kp_comparison_markdown},
                 {"verdict.json", kp_comparison_json},
                 {"junit.xml", kp_comparison_junit}};
  bool kept = true;
  for (size_t i = 0; kept && i < sizeof reports / sizeof *reports; i++) {
    char *path = kp_xasprintf("%s/%s", b->folder, reports[i].name);
    kp_screen screen = {.out = fopen(path, "we"), .width = SIZE_MAX};
    if (screen.out) {
      reports[i].write(&screen, comparison);
    }
    if (!screen.out || fclose(screen.out) != 0) {
      kept = KP_FAIL(error, "%s: %s", path, strerror(errno));
    }
    free(path);
  }
  return kept;
}

/* No number of runs settles a budget that lies between the bounds of an efficiency. */
static bool more_runs_could_settle(const kp_comparison *comparison) {
  if (kp_comparison_is_settled(comparison)) {
    return false;
  }
  const kp_change *open = kp_changes_with(comparison, KP_NOISY);
  for (size_t i = 0; i < comparison->status_counts[KP_NOISY]; i++) {
    if (open[i].runs_needed > 0) {
      return true;
    }
  }
  return false;
}

/* The reports are kept after each look, since a later run may fail or the job be cancelled. */
static bool run_until_settled(bench *b, kp_comparison *comparison, kp_error *error) {
  b->started = kp_seconds_on(CLOCK_MONOTONIC);
  for (;;) {
    size_t goal = kp_next_look(b->runs, b->max_runs);
    do {
      /* The first pair gives no verdict, but shows a bad rule, or runs that cannot be compared. */
      if (!take_turn(b, error) || (b->runs == 1 && goal > 1 && !look(b, comparison, error))) {
        return false;
      }
    } while (b->runs < goal && has_time_for_a_turn(b));
    if (!look(b, comparison, error)) {
      return false;
    }
    bool is_over = !more_runs_could_settle(comparison);
    if (!is_over && (b->runs == b->max_runs || !has_time_for_a_turn(b))) {
      kp_add_note(&comparison->index, "%s was reached before the verdict was settled.",
                  b->runs == b->max_runs ? "--max-runs" : "--max-time");
      is_over = true;
    }
    if (!keep_reports(b, comparison, error)) {
      return false;
    }
    if (is_over) {
      return true;
    }
    if (!isatty(STDERR_FILENO)) {
      kp_note("not settled after %zu runs a side; going on", b->runs);
    }
  }
}

static bool prepare(bench *b, const kp_args *args, kp_error *error) {
  const char *baseline = kp_arg(args, "baseline");
  kp_run_list list = {0};
  if (baseline && !kp_find_runs(&baseline, 1, &list, error)) {
    return false;
  }
  kp_run_list_free(&list);
  b->folder = kp_make_bench_folder(kp_arg(args, "keep"), error);
  if (!b->folder) {
    return false;
  }
  b->paths[KP_BASE] = baseline ? kp_xstrdup(baseline) : kp_xasprintf("%s/base", b->folder);
  b->paths[KP_NEW] = kp_xasprintf("%s/new", b->folder);
  b->judging = (kp_judging){kp_arg(args, "force"), kp_look_count(b->max_runs)};
  srandom((unsigned)getpid() ^ (unsigned)time(NULL));
  kp_note("keeping the runs in %s", b->folder);
  return true;
}

static int run(const kp_args *args) {
  bench b = {{kp_arg(args, "base"), kp_arg(args, "new")},
             .max_runs = 15,
             .max_seconds = INFINITY,
             .rules = KP_GATE_DEFAULTS};
  bool has_one_base = !b.commands[KP_BASE] != !kp_arg(args, "baseline");
  if (args->path_count > 0 || !b.commands[KP_NEW] || !has_one_base) {
    return kp_complain("bench takes --new 'COMMAND', and either --base 'COMMAND' or --baseline "
                       "PATH; put each command in quotes");
  }
  int status = KP_EXIT_ERROR;
  if (kp_arg_count(args, "max-runs", 1, &b.max_runs) &&
      kp_arg_number(args, "max-time", 0, 1e9, &b.max_seconds) && kp_read_rules(&b.rules, args) &&
      kp_read_period(args, &b.period) && kp_output(args)) {
    kp_comparison comparison = {0};
    kp_error error;
    bool judged = prepare(&b, args, &error) && run_until_settled(&b, &comparison, &error);
    status = judged ? kp_report_comparison(&comparison, args) : kp_complain("%s", error.text);
    kp_comparison_free(&comparison);
  }
  kp_rules_free(&b.rules);
  free(b.folder);
  free(b.paths[KP_BASE]);
  free(b.paths[KP_NEW]);
  return status;
}

static const kp_option options[] = {
    {"base", "COMMAND", "The shell command that runs the code to compare against.", 0},
    {"new", "COMMAND", "The shell command that runs the code to judge.", 0},
    {"baseline", "PATH", "Stored runs or reports to compare against, in place of --base.", 0},
    {"max-runs", "N", "Stop after this many runs a side (15).", 0},
    {"max-time", "SECONDS",
     "Start no pair of runs that would end after this time, and end a run that hangs (no limit).",
     0},
    {"keep", "PATH",
     "A new folder for the runs, their output and the reports (one in kpmpi-bench).", 0},
    {0}};

const kp_command kp_command_bench = {
    .name = "bench",
    .operands = "--base 'COMMAND' --new 'COMMAND'",
    .summary = "Run two commands in turns, and fail if the new one is slower",
    .description = "Profiles the two commands in random turns until the verdict is settled or a "
                   "limit is reached, and reports as compare does. It allows for having looked at "
                   "the verdict several times. The runs stay in a folder, with the report as "
                   "verdict.md, verdict.json and junit.xml. A command that fails gives status 2.",
    .order = 108,
    .options = {options, kp_gate_options, kp_window_options, kp_screen_options, kp_output_options},
    .examples = {{"kpreport bench --base 'mpirun -np 4 old/app' --new 'mpirun -np 4 new/app'",
                  "The gate of a pull request."},
                 {"kpreport bench --baseline reports --new './app' --max-time 600",
                  "Against stored reports, for ten minutes at most."}},
    .run = run,
};
