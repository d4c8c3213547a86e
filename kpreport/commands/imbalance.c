/* kpreport imbalance: what perfect balance would save, and who waits for whom. */
#include <math.h>
#include <stdlib.h>

#include "analysis/causes.h"
#include "analysis/ranking.h"
#include "analysis/status.h"
#include "formats/model/cost.h"
#include "formats/model/tree.h"
#include "kpreport/commands/cli/output.h"
#include "kpreport/query/views/balance.h"
#include "kpreport/render/text/cells.h"
#include "kpreport/render/text/heading.h"

/* Below this a rank is not called slow. */
static const double even_pct = 2;

enum { SAVING, TOTAL, MARKS, MEAN, MAX, IMBALANCE, RANK, HOST, WHAT, PATH, SITE };

static const kp_grid_column cause_columns[] = {
    [SAVING] = {"saving", KP_GRID_FIGURE, 0}, [TOTAL] = {"total", KP_GRID_FIGURE, 4},
    [MARKS] = {"", KP_GRID_WORD, 0},          [MEAN] = {"mean", KP_GRID_FIGURE, 3},
    [MAX] = {"max", KP_GRID_FIGURE, 5},       [IMBALANCE] = {"imbal", KP_GRID_FIGURE, 1},
    [RANK] = {"rank", KP_GRID_FIGURE, 0},     [HOST] = {"host", KP_GRID_LABEL, 0},
    [WHAT] = {"what", KP_GRID_WORD, 2},       [PATH] = {"path", KP_GRID_PATH, 0},
    [SITE] = {"site", KP_GRID_LABEL, 0},      {0}};

static void show_balance(const kp_view *view) {
  kp_balance balance;
  if (view->filtered || !kp_find_balance(view->profile, &balance)) {
    return;
  }
  const char *work = balance.mpi_timed ? "outside MPI" : "in kernels";
  double excess_pct = kp_stat_imbalance_pct(&balance.work, view->ranks);
  kp_line line = {""};
  if (excess_pct < even_pct) {
    kp_line_add(&line, "No rank is slow overall: time %s is at most %s above the mean.", work,
                kp_percent(excess_pct).text);
  } else {
    kp_line_add(&line, "The slowest overall is %s: %s %s, %s above the mean.",
                kp_rank_and_host(view->profile, balance.work.max_rank).text,
                kp_duration(kp_stat_max(&balance.work)).text, work, kp_percent(excess_pct).text);
    if (balance.mpi_timed && balance.others_mpi_ns > balance.slowest_mpi_ns) {
      kp_line_add(&line, " The others wait for it: they average %s in MPI, against its %s.",
                  kp_duration(balance.others_mpi_ns).text,
                  kp_duration(balance.slowest_mpi_ns).text);
    }
  }
  fputc('\n', view->screen.out);
  kp_screen_say(&view->screen, KP_PLAIN, "%s", line.text);
}

static void add_cause(kp_view *view, kp_grid *grid, const kp_tree *tree, const kp_cause *cause) {
  const kp_profile *profile = view->profile;
  uint32_t rank = cause->time.unknown & KP_UNKNOWN_MAX_RANK
                      ? KP_NONE
                      : kp_rank_row(profile, cause->time.max_rank);
  const char *host = rank == KP_NONE ? "" : kp_row_label(profile, KP_TABLE_RANKS, rank);
  kp_grid_row(grid);
  kp_cell_time(view, grid, SAVING, cause->saving_ns * view->ranks);
  double tool_ns =
      cause->own_time ? kp_tree_tool_self_ns(tree, cause->node) : tree->nodes[cause->node].tool_ns;
  kp_cell_marks(view, grid, MARKS, cause->node, (double)cause->time.sum,
                cause->on_gpu ? 0 : tool_ns);
  kp_cell(grid, MEAN, kp_duration(kp_stat_mean(&cause->time, view->ranks)));
  kp_cell(grid, MAX, kp_duration(kp_stat_max(&cause->time)));
  kp_cell_imbalance(view, grid, IMBALANCE, &cause->time);
  kp_grid_set(grid, HOST, KP_PLAIN, host[0] ? host : "-");
  kp_grid_set(grid, WHAT, KP_DIM,
              cause->on_gpu     ? "gpu"
              : cause->own_time ? "self"
                                : kp_kind_name(kp_node_kind(profile, cause->node)));
  kp_cell_path(view, grid, PATH, cause->node);
  kp_cell_site(view, grid, SITE, kp_get_text(profile, KP_NODE_SITE, cause->node));
}

static bool show_causes(kp_view *view, const kp_tree *tree, const kp_causes *causes, bool may_wait,
                        kp_hidden *hidden) {
  kp_grid grid = {.screen = &view->screen, .columns = cause_columns};
  double floor_ns = kp_floor_ns(view->profile, view->limits.threshold_pct);
  for (const kp_cause *cause = causes->items; cause < causes->items + causes->count; cause++) {
    if (cause->may_wait != may_wait || (cause->node == KP_ROOT && view->filtered)) {
      continue;
    }
    if (cause->saving_ns >= floor_ns) {
      add_cause(view, &grid, tree, cause);
    } else {
      kp_hide(hidden, cause->saving_ns, 0);
    }
  }
  if (grid.row_count > 0) {
    kp_screen_heading(&view->screen, "%s",
                      may_wait ? "Regions' own time, which may be waiting in untimed MPI calls"
                               : "Causes, by what perfect balance would save");
  } else if (!may_wait) {
    kp_screen_heading(&view->screen, "Balancing any one kernel would save less than %s.",
                      kp_view_threshold(view).text);
  }
  return kp_grid_print(&grid);
}

static bool show_waiting(const kp_view *view) {
  enum { TIME, SHARE, LEAST, LEAST_RANK, MOST, MOST_RANK, CALL };
  static const kp_grid_column columns[] = {
      [TIME] = {"mean", KP_GRID_FIGURE, 0},   [SHARE] = {"total", KP_GRID_FIGURE, 2},
      [LEAST] = {"least", KP_GRID_FIGURE, 0}, [LEAST_RANK] = {"rank", KP_GRID_FIGURE, 0},
      [MOST] = {"most", KP_GRID_FIGURE, 1},   [MOST_RANK] = {"rank", KP_GRID_FIGURE, 1},
      [CALL] = {"path", KP_GRID_PATH, 0},     {0}};
  const kp_profile *profile = view->profile;
  double floor_ns = kp_floor_ns(profile, view->limits.threshold_pct);
  kp_ranking nodes = kp_rank_by_mean(profile, KP_NODE_TIME);
  kp_grid grid = {.screen = &view->screen, .columns = columns, .failed = !nodes.rows};
  for (uint32_t i = 0; nodes.rows && i < nodes.count; i++) {
    kp_stat time = kp_get_stat(profile, KP_NODE_TIME, nodes.rows[i]);
    if (kp_node_kind(profile, nodes.rows[i]) == KP_KIND_MPI &&
        kp_slowest_ns(&time, view->ranks) >= floor_ns) {
      kp_grid_row(&grid);
      kp_cell_time(view, &grid, TIME, kp_stat_mean(&time, 1));
      kp_cell(&grid, LEAST, kp_duration(kp_stat_min(&time)));
      kp_cell_min_rank(view, &grid, LEAST_RANK, &time);
      kp_cell(&grid, MOST, kp_duration(kp_stat_max(&time)));
      kp_cell_max_rank(view, &grid, MOST_RANK, &time);
      kp_cell_path(view, &grid, CALL, nodes.rows[i]);
    }
  }
  free(nodes.rows);
  if (grid.row_count > 0) {
    kp_screen_heading(&view->screen,
                      "Time in MPI, the symptom: the rank that comes last waits least");
  }
  return kp_grid_print(&grid);
}

static bool show_tables(kp_view *view, const kp_tree *tree, const kp_causes *causes) {
  kp_hidden hidden = {0};
  if (!show_causes(view, tree, causes, false, &hidden) ||
      !show_causes(view, tree, causes, true, &hidden)) {
    return false;
  }
  if (hidden.count > 0) {
    kp_screen_say(&view->screen, KP_DIM,
                  "Hidden: %s that each save less than the %s --threshold, %s in all.",
                  kp_count(hidden.count).text, kp_view_threshold(view).text,
                  kp_duration(hidden.time_ns).text);
  }
  if (causes->unknown > 0) {
    kp_screen_say(&view->screen, KP_DIM,
                  "Left out: %s whose slowest rank cannot be had exactly from this input.",
                  kp_count((double)causes->unknown).text);
  }
  return show_waiting(view);
}

static bool show(kp_view *view) {
  if (!view->has_spread) {
    kp_screen_say(&view->screen, KP_PLAIN, "There is no imbalance to show for one rank.");
    return true;
  }
  if (!kp_view_time_split(view)) {
    return false;
  }
  show_balance(view);
  kp_causes causes;
  kp_tree tree = {0};
  bool ok = kp_find_causes(view->profile, &causes) && kp_tree_build(&tree, view->profile)
                ? show_tables(view, &tree, &causes)
                : kp_view_out_of_memory();
  kp_tree_free(&tree);
  free(causes.items);
  if (ok) {
    kp_view_end(view);
  }
  return ok;
}

static const kp_option options[] = {
    {"threshold", "PCT", "Hide what would save under PCT percent of wall time (0.1).", 0}, {0}};

static int run(const kp_args *args) { return kp_view_run(args, (kp_view_parts){.show = show}); }

const kp_command kp_command_imbalance = {
    .name = "imbalance",
    .summary = "Show what perfect balance would save, and the slow rank",
    .description =
        "Lists kernels, and regions by their self time, by the slowest rank's time less the mean: "
        "what perfect balance would save. GPU work counts with its GPU time. A cause is listed "
        "once, not again for each region around it. Time in MPI is shown apart, since the ranks "
        "that wait there are not the slow ones. If the slow rank changes from step to step, "
        "totals look even; kpreport advise finds that.",
    .order = 50,
    .options = {options, kp_selection_options, kp_site_options, kp_screen_options,
                kp_output_options},
    .examples = {{"kpreport imbalance", "The slow rank, its host, and the kernels at fault."},
                 {"kpreport imbalance --ranks 1-63", "The same without rank 0."}},
    .run = run,
};
