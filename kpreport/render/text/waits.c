#include "kpreport/render/text/waits.h"

#include <stdlib.h>

#include "analysis/figures.h"
#include "analysis/run_facts.h"
#include "analysis/series/window.h"
#include "analysis/sorted_rows.h"
#include "analysis/status.h"
#include "analysis/waits/efficiency.h"
#include "analysis/waits/late_kernel.h"
#include "analysis/waits/without_core.h"
#include "formats/model/cost.h"
#include "formats/model/estimates.h"
#include "formats/model/wait_tables.h"
#include "kpreport/base/memory.h"
#include "kpreport/query/sites/node_lines.h"
#include "kpreport/query/views/late_work.h"
#include "kpreport/render/text/cells.h"

/* Ranks that end early are mentioned from this share of wall time. */
static const double IDLE_TIME_TO_SHOW = 0.1;

static void show_efficiency(const kp_text_view *view) {
  enum { VALUE, NAME, LOSS };
  static const kp_grid_column columns[] = {[VALUE] = {"factor", KP_GRID_FIGURE, 0},
                                           [NAME] = {"name", KP_GRID_LABEL, 0},
                                           [LOSS] = {"the rest is lost because", KP_GRID_WORD, 1},
                                           {0}};
  kp_efficiency efficiency = kp_efficiency_of(view->profile);
  kp_grid grid = {.screen = &view->screen, .columns = columns};
  for (unsigned index = 0; index < KP_FACTORS; index++) {
    kp_factor factor = kp_factor_at(&efficiency, index);
    if (!isnan(factor.value)) {
      kp_grid_tree_row(&grid, factor.is_product ? 0 : 1);
      kp_grid_format(&grid, VALUE, KP_PLAIN, "%s%s", factor.bound,
                     kp_percent(100 * factor.value).text);
      kp_grid_set(&grid, NAME, factor.is_product ? KP_BOLD : KP_PLAIN, factor.name);
      kp_grid_set(&grid, LOSS, KP_DIM, factor.loss);
    }
  }
  kp_print_table(&grid, kp_window_facts_of(view->profile).to > 0
                            ? "Efficiency of this part of the run, as the product of its factors"
                            : "Efficiency of the whole run, as the product of its factors");
  if (efficiency.is_on_other_threads) {
    kp_screen_say(&view->screen, KP_PLAIN,
                  "The parallel efficiency is unknown: other threads make the MPI calls, and the "
                  "main thread's waiting for them cannot be told from work.");
  }
  if (!isnan(efficiency.gpu_parallel) && kp_has_gpu_estimates(view->profile)) {
    kp_screen_say(&view->screen, KP_DIM, "The GPU's factors rest on an estimate of its time (%s).",
                  kp_error_share((double)kp_gpu_error(view->profile, KP_NODE_GPU, KP_ROOT).sum,
                                 kp_get_sum(view->profile, KP_NODE_GPU, KP_ROOT))
                      .text);
  }
}

enum { WAIT, SHARE, LATE_RANK, HOST, KIND, PATH, FUNCTION, SITE };

static const kp_grid_column cause_columns[] = {[WAIT] = {"waiting", KP_GRID_FIGURE, 0},
                                               [SHARE] = {"wall%", KP_GRID_FIGURE, 1},
                                               [LATE_RANK] = {"late rank", KP_GRID_FIGURE, 0},
                                               [HOST] = {"host", KP_GRID_LABEL, 3},
                                               [KIND] = {"kind", KP_GRID_WORD, 2},
                                               [PATH] = {"path", KP_GRID_PATH, 0},
                                               [FUNCTION] = {"function", KP_GRID_LABEL, 0},
                                               [SITE] = {"site", KP_GRID_LABEL, 0},
                                               {0}};

static void add_cause(const kp_text_view *view, kp_grid *grid, const kp_late_work *cause) {
  const kp_profile *profile = view->profile;
  kp_grid_row(grid);
  kp_cell_time(view, grid, WAIT, cause->wait_ns * view->ranks);
  if (cause->is_bound) {
    kp_grid_format(grid, WAIT, KP_PLAIN, ">= %s", kp_duration(cause->wait_ns).text);
  }
  if (cause->rank == KP_NONE) {
    kp_grid_set(grid, LATE_RANK, KP_PLAIN, kp_is_done_in_turn(cause) ? "in turn" : "changes");
  } else {
    uint32_t row = kp_rank_row(profile, cause->rank);
    kp_grid_format(grid, LATE_RANK, KP_PLAIN, "%u%s", cause->rank,
                   cause->rank_share < KP_MOSTLY_ONE_RANK ? " and others" : "");
    kp_grid_set(grid, HOST, KP_PLAIN,
                row == KP_NONE ? "" : kp_row_label(profile, KP_TABLE_RANKS, row));
  }
  kp_grid_set(grid, KIND, KP_DIM, kp_kind_of_work(profile, cause));
  kp_cell_path(view, grid, PATH, cause->node);
  if (!cause->function) {
    kp_cell_site(view, grid, SITE, kp_get_text(profile, KP_NODE_SITE, cause->node));
    return;
  }
  kp_cell_label(grid, FUNCTION, KP_PLAIN, cause->function->function);
  if (view->options.show_sites) {
    kp_grid_set(grid, SITE, KP_DIM, kp_name_of_site(cause->function).text);
  }
}

static void note_late_kernel(const kp_text_view *view, const kp_late_work *cause) {
  kp_late_kernel kernel = kp_late_kernel_of(view->profile, cause);
  if (kernel.node == KP_NONE) {
    return;
  }
  kp_line error = {""};
  if (kernel.error_ns > 0) {
    kp_line_add(&error, " (+-%s)", kp_duration(kernel.error_ns).text);
  }
  kp_screen_say(&view->screen, KP_PLAIN,
                "On rank %u's GPU, \"%s\" runs for %s%s longer than on the average one.",
                cause->rank, kp_label_short(kp_node_label(view->profile, kernel.node), 60).text,
                kp_duration(kernel.excess_ns).text, error.text);
}

static void show_causes(const kp_text_view *view, const kp_late_works *causes) {
  kp_grid grid = {.screen = &view->screen, .columns = cause_columns};
  double listed = 0;
  double passed_on = 0;
  double rest = causes->wait_ns;
  for (uint32_t i = 0; i < causes->count && i < view->options.top; i++) {
    add_cause(view, &grid, &causes->items[i]);
    listed += causes->items[i].wait_ns;
    passed_on += causes->items[i].passed_on_ns;
    rest -= kp_estimated_wait(&causes->items[i]);
  }
  if (causes->count == 0 && view->options.filtered) {
    kp_screen_heading(&view->screen, "The filter leaves no cause of waiting.");
  } else if (causes->count == 0 && kp_efficiency_of(view->profile).is_bound) {
    kp_screen_heading(&view->screen,
                      "No cause of waiting is known, but %s in MPI could be waiting.",
                      kp_duration(causes->wait_ns + causes->no_core_ns + causes->unsplit_ns).text);
  } else if (causes->count == 0) {
    kp_screen_heading(&view->screen, "No rank's work makes others wait for %s of wall time.",
                      kp_view_threshold(view).text);
  }
  kp_print_top(&grid, causes->count,
               "Causes of waiting: what late ranks did for longer than the others");
  if (causes->count > 0) {
    note_late_kernel(view, &causes->items[0]);
  }
  if (passed_on > 0.1 * listed) {
    kp_screen_say(&view->screen, KP_DIM,
                  "%s of this was passed on, by ranks that were late because they had waited too.",
                  kp_share(passed_on, listed).text);
  }
  if (!view->options.filtered && rest > 0.1 * causes->wait_ns &&
      rest >= kp_floor_ns(view->profile, view->options.limits.threshold_pct)) {
    kp_screen_say(&view->screen, KP_DIM,
                  "%s%s of waiting has smaller causes, or is for ranks that %swork in turn, "
                  "started late or left a call late.",
                  listed > 0 ? "The other " : "The ", kp_duration(rest).text,
                  kp_cores_were_short(view->profile) ? "had no core, " : "");
  }
}

static void note_other_idle_time(const kp_text_view *view) {
  const kp_profile *profile = view->profile;
  double least = IDLE_TIME_TO_SHOW * kp_wall_ns(profile);
  double early = kp_get_max(profile, KP_NODE_TIME, KP_ROOT) - kp_wall_ns(profile);
  if (kp_run_is_complete(profile) && early >= least) {
    kp_screen_say(&view->screen, KP_PLAIN,
                  "The average rank also ends %s before the last; kpreport imbalance shows why.",
                  kp_duration(early).text);
  }
  if (kp_cores_were_short(profile)) {
    kp_stat without_core = kp_core_wait_of_ranks(profile);
    kp_screen_say(
        &view->screen, KP_PLAIN,
        "Rank %u had no core for %s. No work is blamed for that, but it lengthens MPI calls and "
        "lowers the efficiency.",
        without_core.max_rank, kp_duration(kp_stat_max(&without_core)).text);
  }
}

enum { TIME, TIME_SHARE, WAITING, ERROR, NO_CORE, TRANSFER, MOST, MOST_RANK, CALL, LINE };

static const kp_grid_column call_columns[] = {[TIME] = {"time", KP_GRID_FIGURE, 0},
                                              [TIME_SHARE] = {"wall%", KP_GRID_FIGURE, 3},
                                              [WAITING] = {"waiting", KP_GRID_FIGURE, 0},
                                              [ERROR] = {"error", KP_GRID_FIGURE, 0},
                                              [NO_CORE] = {"held up", KP_GRID_FIGURE, 0},
                                              [TRANSFER] = {"transfer", KP_GRID_FIGURE, 0},
                                              [MOST] = {"most waiting", KP_GRID_FIGURE, 2},
                                              [MOST_RANK] = {"on rank", KP_GRID_FIGURE, 2},
                                              [CALL] = {"path", KP_GRID_PATH, 0},
                                              [LINE] = {"site", KP_GRID_LABEL, 0},
                                              {0}};

/* The time of a node or of a line, and what is known of its parts. */
typedef struct {
  kp_stat time;
  kp_stat wait;
  kp_stat error;
  double no_core_ns; /* 0 if it is too little to show */
  bool is_bound;
} call_split;

/* The table of calls, and which of its marks need a word of explanation. */
typedef struct {
  kp_grid grid;
  bool has_errors;
  bool has_no_core;
  bool has_bounds;
} call_table;

static call_split split_of_node(const kp_profile *profile, uint32_t node) {
  kp_wait_tables tables = kp_wait_tables_of(&profile->schema);
  double least = KP_PART_OF_CALL_TO_SHOW * kp_get_mean(profile, KP_NODE_TIME, node);
  double no_core = kp_get_mean(profile, tables.no_core, node);
  double shown = no_core > least ? no_core : 0;
  return (call_split){.time = kp_get_stat(profile, KP_NODE_TIME, node),
                      .wait = kp_get_stat(profile, tables.wait, node),
                      .error = kp_get_stat(profile, tables.wait_error, node),
                      .no_core_ns = shown,
                      .is_bound =
                          kp_get_mean(profile, tables.unsplit, node) + no_core - shown > least};
}

static call_split split_of_line(const kp_node_line *line) {
  return (call_split){.time = line->time,
                      .wait = line->wait,
                      .error = line->wait_error,
                      .is_bound = kp_line_wait_is_bound(line)};
}

/* An unknown time has no sign of a bound before it. */
static void set_time(kp_grid *grid, size_t column, const char *sign, double time) {
  kp_grid_format(grid, column, KP_PLAIN, "%s%s", isnan(time) ? "" : sign, kp_duration(time).text);
}

/* A bound holds in spite of the sample's error, which is therefore not shown beside it. */
static void add_call(const kp_text_view *view, call_table *table, uint32_t node, call_split split) {
  kp_grid *grid = &table->grid;
  double time = kp_stat_mean(&split.time, view->ranks);
  double waiting = kp_stat_mean(&split.wait, view->ranks);
  double most = kp_stat_max(&split.wait);
  double error = kp_stat_mean(&split.error, view->ranks);
  bool is_bound = split.is_bound && !isnan(waiting);
  if (is_bound) {
    double from_waiting = fmin(error, waiting);
    waiting -= from_waiting;
    split.no_core_ns = fmax(split.no_core_ns - (error - from_waiting), 0);
    most = fmax(most - kp_stat_max(&split.error), waiting);
  }
  const char *at_least = is_bound ? ">= " : "";
  kp_grid_row(grid);
  kp_cell_time(view, grid, TIME, kp_stat_mean(&split.time, 1));
  set_time(grid, WAITING, at_least, waiting);
  double transfer = time - waiting - split.no_core_ns;
  set_time(grid, TRANSFER, is_bound ? "<= " : "", transfer < 0 ? 0 : transfer);
  table->has_bounds |= is_bound;
  table->has_errors |= !split.is_bound && kp_cell_wait_error(grid, ERROR, error, time);
  if (split.no_core_ns > 0) {
    set_time(grid, NO_CORE, at_least, split.no_core_ns);
    table->has_no_core = true;
  }
  if (split.wait.sum > 0 && view->has_spread) {
    set_time(grid, MOST, at_least, most);
    kp_cell_rank(view, grid, MOST_RANK, split.wait.max_rank,
                 split.wait.unknown & KP_UNKNOWN_MAX_RANK);
  }
  kp_cell_path(view, grid, CALL, node);
}

/* With --sites, a node has a row for each of its lines that is above the threshold. */
static void add_node(const kp_text_view *view, call_table *table, uint32_t node,
                     kp_node_lines lines) {
  if (lines.count <= 1) {
    add_call(view, table, node, split_of_node(view->profile, node));
  }
  double floor_ns = kp_floor_ns(view->profile, view->options.limits.threshold_pct);
  for (const kp_node_line *line = lines.items; line < lines.items + lines.count; line++) {
    if (line > lines.items && kp_stat_mean(&line->time, view->ranks) < floor_ns) {
      return;
    }
    if (lines.count > 1) {
      add_call(view, table, node, split_of_line(line));
    }
    kp_grid_set(&table->grid, LINE, KP_DIM,
                line->site.function ? kp_name_of_site(&line->site).text : "-");
  }
}

static void show_calls(const kp_text_view *view) {
  const kp_profile *profile = view->profile;
  double floor_ns = kp_floor_ns(profile, view->options.limits.threshold_pct);
  kp_sorted_rows nodes = kp_rows_by_mean(profile, KP_NODE_TIME);
  kp_check_memory(nodes.rows);
  kp_node_lines lines = {0};
  if (view->options.show_sites) {
    lines = kp_node_lines_of(profile, view->sites);
  }
  call_table table = {.grid = {.screen = &view->screen, .columns = call_columns}};
  size_t count = 0;
  for (const uint32_t *node = nodes.rows; node < nodes.rows + nodes.count; node++) {
    double time = kp_get_mean(profile, KP_NODE_TIME, *node);
    if (kp_node_kind(profile, *node) == KP_KIND_MPI && time >= floor_ns &&
        count++ < view->options.top) {
      add_node(view, &table, *node, lines.count ? kp_lines_of_node(lines, *node) : lines);
    }
  }
  size_t hidden = count > view->options.top ? count - view->options.top : 0;
  kp_print_top(&table.grid, table.grid.row_count + hidden,
               "Time in MPI calls, split by a sample of them");
  if (table.has_errors) {
    kp_explain_wait_error(view);
  }
  if (table.has_no_core) {
    kp_screen_say(&view->screen, KP_DIM,
                  "\"held up\" is further waiting, for ranks that were late for lack of a core.");
  }
  if (table.has_bounds) {
    kp_screen_say(&view->screen, KP_DIM,
                  ">= and <= mark bounds: some of this time could be either waiting or transfer.");
  }
  free(lines.items);
  free(nodes.rows);
}

static const char *why_not_measured(const kp_profile *profile) {
  switch (kp_mpi_timing_of(profile)) {
  case KP_MPI_UNUSED:
    return "This run did not use MPI, so no rank waited for another.";
  case KP_MPI_NOT_TIMED:
    return "MPI calls were not timed, so waiting cannot be told from work.";
  default:
    if (kp_window_facts_of(profile).to > 0) {
      return "Who waited for whom is known only for the whole run; kpreport imbalance shows what "
             "the totals of this part say.";
    }
    return "This input does not say who waited for whom. That needs a whole run, recorded with "
           "this version of kpmpi; kpreport imbalance shows what the totals say.";
  }
}

void kp_print_waits(kp_text_view *view) {
  kp_view_begin_times(view);
  kp_late_works causes =
      kp_late_work_of(view->profile, view->sites, view->options.limits.threshold_pct);
  if (!causes.is_measured) {
    fputc('\n', view->screen.out);
    kp_screen_say(&view->screen, KP_PLAIN, "%s", why_not_measured(view->profile));
  } else if (view->profile->head.run_ranks > 1) {
    show_causes(view, &causes);
    note_other_idle_time(view);
  }
  show_efficiency(view);
  if (causes.is_measured) {
    show_calls(view);
    kp_print_peers(view);
  }
  kp_view_end(view);
  free(causes.items);
}
