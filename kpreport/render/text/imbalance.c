/* What perfect balance would save, and who waits for whom. */
#include <stdlib.h>

#include "analysis/causes.h"
#include "analysis/run_facts.h"
#include "analysis/sorted_rows.h"
#include "formats/model/cost.h"
#include "formats/model/tree.h"
#include "kpreport/base/memory.h"
#include "kpreport/query/views/rank_groups.h"
#include "kpreport/render/text/cells.h"
#include "kpreport/render/text/reports.h"

/* Below this a rank is not called slow. */
static const double even_pct = 2;

enum { SAVING, TOTAL, MARKS, MEAN, MAX, IMBALANCE, RANK, HOST, WHAT, PATH, SITE };

static const kp_grid_column cause_columns[] = {
    [SAVING] = {"saving", KP_GRID_FIGURE, 0}, [TOTAL] = {"wall%", KP_GRID_FIGURE, 4},
    [MARKS] = {"", KP_GRID_WORD, 0},          [MEAN] = {"mean", KP_GRID_FIGURE, 3},
    [MAX] = {"max", KP_GRID_FIGURE, 5},       [IMBALANCE] = {"imbal", KP_GRID_FIGURE, 1},
    [RANK] = {"slowest", KP_GRID_FIGURE, 0},  [HOST] = {"host", KP_GRID_LABEL, 0},
    [WHAT] = {"kind", KP_GRID_WORD, 2},       [PATH] = {"path", KP_GRID_PATH, 0},
    [SITE] = {"site", KP_GRID_LABEL, 0},      {0}};

static void show_slowest_rank(const kp_text_view *view) {
  const kp_profile *profile = view->profile;
  kp_stat work = kp_work_of_ranks(profile);
  if (view->options.filtered || work.unknown || view->ranks < 2) {
    return;
  }
  bool mpi_timed = kp_mpi_timing_of(profile) == KP_MPI_TIMED;
  const char *where = mpi_timed ? "outside MPI" : "in kernels";
  double excess_pct = kp_stat_imbalance_pct(&work, view->ranks);
  kp_line line = {""};
  if (excess_pct < even_pct) {
    kp_line_add(&line,
                "No rank is slow overall: on each, the time %s is at most %s above the mean.",
                where, kp_percent(excess_pct).text);
  } else {
    kp_line_add(&line, "The slowest overall is %s. It spends %s %s, which is %s above the mean.",
                kp_rank_and_host(profile, work.max_rank).text, kp_duration(kp_stat_max(&work)).text,
                where, kp_percent(excess_pct).text);
    double own_mpi = (double)kp_get(profile, KP_RANK_MPI, kp_rank_row(profile, work.max_rank));
    double others_mpi =
        ((double)kp_rank_stat(profile, KP_RANK_MPI).sum - own_mpi) / (view->ranks - 1);
    if (mpi_timed && others_mpi > own_mpi) {
      kp_line_add(&line,
                  " The others wait for it: they spend %s in MPI on average, while it spends %s.",
                  kp_duration(others_mpi).text, kp_duration(own_mpi).text);
    }
  }
  fputc('\n', view->screen.out);
  kp_screen_say(&view->screen, KP_PLAIN, "%s", line.text);
}

static void add_cause(kp_text_view *view, kp_grid *grid, const kp_tree *tree,
                      const kp_cause *cause) {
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
  const char *what = cause->own_time ? "self" : kp_kind_name(kp_node_kind(profile, cause->node));
  kp_grid_set(grid, WHAT, KP_DIM, cause->on_gpu ? "gpu" : what);
  kp_cell_path(view, grid, PATH, cause->node);
  kp_cell_site(view, grid, SITE, kp_get_text(profile, KP_NODE_SITE, cause->node));
}

static void show_causes(kp_text_view *view, const kp_tree *tree, const kp_causes *causes,
                        bool may_wait, kp_hidden *hidden) {
  kp_grid grid = {.screen = &view->screen, .columns = cause_columns};
  double floor_ns = kp_floor_ns(view->profile, view->options.limits.threshold_pct);
  for (const kp_cause *cause = causes->items; cause < causes->items + causes->count; cause++) {
    if (cause->may_wait != may_wait || (cause->node == KP_ROOT && view->options.filtered)) {
      continue;
    }
    if (cause->saving_ns >= floor_ns) {
      add_cause(view, &grid, tree, cause);
    } else {
      kp_hide(hidden, cause->saving_ns, 0);
    }
  }
  if (grid.row_count == 0 && !may_wait) {
    kp_screen_heading(&view->screen,
                      "Balancing any one kernel would save less than %s of wall time.",
                      kp_view_threshold(view).text);
  }
  kp_print_table(
      &grid,
      may_wait ? "Self time of regions, which may include waiting in MPI calls that were not timed"
               : "Causes of imbalance, by the time that an even load would save");
}

static void show_waiting(const kp_text_view *view) {
  enum { TIME, SHARE, LEAST, LEAST_RANK, MOST, MOST_RANK, CALL };
  static const kp_grid_column columns[] = {
      [TIME] = {"mean", KP_GRID_FIGURE, 0},   [SHARE] = {"wall%", KP_GRID_FIGURE, 2},
      [LEAST] = {"least", KP_GRID_FIGURE, 0}, [LEAST_RANK] = {"on rank", KP_GRID_FIGURE, 0},
      [MOST] = {"most", KP_GRID_FIGURE, 1},   [MOST_RANK] = {"on rank", KP_GRID_FIGURE, 1},
      [CALL] = {"path", KP_GRID_PATH, 0},     {0}};
  const kp_profile *profile = view->profile;
  double floor_ns = kp_floor_ns(profile, view->options.limits.threshold_pct);
  kp_sorted_rows nodes = kp_rows_by_mean(profile, KP_NODE_TIME);
  kp_grid grid = {.screen = &view->screen, .columns = columns};
  kp_check_memory(nodes.rows);
  for (uint32_t i = 0; i < nodes.count; i++) {
    kp_stat time = kp_get_stat(profile, KP_NODE_TIME, nodes.rows[i]);
    if (kp_node_kind(profile, nodes.rows[i]) == KP_KIND_MPI &&
        kp_slowest_ns(&time, view->ranks) >= floor_ns) {
      kp_grid_row(&grid);
      kp_cell_time(view, &grid, TIME, kp_stat_mean(&time, 1));
      kp_cell(&grid, LEAST, kp_duration(kp_stat_min(&time)));
      kp_cell_rank(view, &grid, LEAST_RANK, time.min_rank, time.unknown & KP_UNKNOWN_MIN_RANK);
      kp_cell(&grid, MOST, kp_duration(kp_stat_max(&time)));
      kp_cell_rank(view, &grid, MOST_RANK, time.max_rank, time.unknown & KP_UNKNOWN_MAX_RANK);
      kp_cell_path(view, &grid, CALL, nodes.rows[i]);
    }
  }
  free(nodes.rows);
  kp_print_table(&grid, "Time in MPI calls (the rank that arrives last waits least)");
}

void kp_print_imbalance(kp_text_view *view) {
  if (view->profile->head.ranks == 1 && kp_rank_count_is_known(view->profile)) {
    kp_view_begin(view);
    kp_screen_say(&view->screen, KP_PLAIN, "There is no imbalance to show for one rank.");
    return;
  }
  kp_causes causes;
  kp_tree tree;
  kp_check_memory(kp_find_causes(view->profile, &causes) && kp_tree_build(&tree, view->profile));
  kp_view_begin_times(view);
  show_slowest_rank(view);
  kp_hidden hidden = {0};
  show_causes(view, &tree, &causes, false, &hidden);
  show_causes(view, &tree, &causes, true, &hidden);
  if (hidden.count > 0) {
    kp_screen_say(
        &view->screen, KP_DIM,
        "Hidden: %s more that would each save under %s of wall time, %s in all; see --threshold.",
        kp_count(hidden.count).text, kp_view_threshold(view).text,
        kp_duration(hidden.time_ns).text);
  }
  if (causes.unknown > 0) {
    kp_screen_say(&view->screen, KP_DIM,
                  "Left out: %s more, for which this input does not hold the slowest rank.",
                  kp_count((double)causes.unknown).text);
  }
  show_waiting(view);
  kp_view_end(view);
  kp_tree_free(&tree);
  free(causes.items);
}
