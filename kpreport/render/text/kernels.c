/* The flat profile, and the sections and marks. */
#include <stdlib.h>

#include "analysis/figures.h"
#include "analysis/sorted_rows.h"
#include "formats/model/cost.h"
#include "kpreport/base/memory.h"
#include "kpreport/query/views/flat.h"
#include "kpreport/render/text/cells.h"
#include "kpreport/render/text/reports.h"
#include "kpreport/render/text/time_columns.h"

enum { MOST_MARKS = 20 };

static void set_spread(const kp_text_view *view, kp_grid *grid, const kp_stat *time, double calls) {
  if (view->has_spread) {
    kp_cell(grid, MIN, kp_duration(kp_stat_min(time)));
    kp_cell(grid, MAX, kp_duration(kp_stat_max(time)));
  }
  kp_cell_imbalance(view, grid, IMBALANCE, time);
  kp_cell(grid, CALLS, kp_count(calls / view->ranks));
  kp_cell(grid, PER_CALL, kp_duration(kp_stat_mean(time, 1) / calls));
}

static void add_label(kp_text_view *view, const kp_time_columns *table, kp_grid *grid,
                      const kp_flat_row *row) {
  double time = kp_stat_mean(&row->time, 1);
  kp_grid_row(grid);
  kp_cell_time(view, grid, TIME, time);
  kp_cell_marks(view, grid, MARKS, row->node, time, row->tool_ns);
  if (row->gpu.sum > 0) {
    kp_cell_time(view, grid, GPU, (double)row->gpu.sum);
  }
  set_spread(view, grid, kp_deciding(row->kind, &row->time, &row->gpu), row->calls);
  if (row->kind == KP_KIND_REGION) {
    kp_cell(grid, SELF, kp_duration(row->self_ns / view->ranks));
  } else if (kp_kind_is_work(row->kind)) {
    kp_grid_set(grid, KIND, KP_DIM, kp_kind_name(row->kind));
  }
  kp_cell_metrics(table, grid, view->profile, row->label_row);
  if (row->node == KP_ROOT) {
    kp_cell_label(grid, NAME, KP_PLAIN, row->label);
  } else {
    kp_cell_name(view, grid, NAME, KP_PLAIN, row->node);
  }
  kp_cell_site(view, grid, SITE, kp_get_text(view->profile, KP_NODE_SITE, row->node));
}

/* All kinds of work share the table of KP_KIND_FOR. */
static void show_labels(kp_text_view *view, const kp_time_columns *table, const kp_flat_row *rows,
                        kp_kind kind, const char *title) {
  kp_grid grid = {.screen = &view->screen, .columns = table->columns};
  kp_hidden hidden = {0};
  for (const kp_flat_row *row = rows; row->label; row++) {
    if ((kp_kind_is_work(row->kind) ? KP_KIND_FOR : row->kind) != kind) {
      continue;
    }
    if (row->shown) {
      add_label(view, table, &grid, row);
    } else {
      kp_hide(&hidden, row->self_ns, (double)row->gpu.sum);
    }
  }
  if (grid.row_count > 0 || hidden.count > 0) {
    kp_screen_heading(&view->screen, "%s", title);
  }
  kp_grid_print(&grid);
  if (hidden.count > 0) {
    kp_screen_say(&view->screen, KP_DIM,
                  "Hidden: %s more under %s of wall time on every rank, %s of self time in all; "
                  "see --threshold.",
                  kp_count(hidden.count).text, kp_view_threshold(view).text,
                  kp_duration(hidden.time_ns / view->ranks).text);
  }
}

static void show_sections(const kp_text_view *view, const kp_time_columns *table) {
  const kp_profile *profile = view->profile;
  kp_sorted_rows sections = kp_rows_by_mean(profile, KP_SECTION_TIME);
  kp_grid grid = {.screen = &view->screen, .columns = table->columns};
  kp_check_memory(sections.rows);
  for (uint32_t i = 0; i < sections.count; i++) {
    kp_stat time = kp_get_stat(profile, KP_SECTION_TIME, sections.rows[i]);
    kp_grid_row(&grid);
    kp_cell_time(view, &grid, TIME, kp_stat_mean(&time, 1));
    set_spread(view, &grid, &time, kp_get_sum(profile, KP_SECTION_CALLS, sections.rows[i]));
    kp_cell_label(&grid, NAME, KP_PLAIN,
                  kp_row_label(profile, KP_TABLE_SECTIONS, sections.rows[i]));
  }
  free(sections.rows);
  kp_print_table(&grid, "Sections, which may overlap");
}

static void show_marks(const kp_text_view *view) {
  static const kp_grid_column mark_columns[] = {
      {"calls", KP_GRID_FIGURE, 0}, {"path", KP_GRID_PATH, 0}, {0}};
  const kp_profile *profile = view->profile;
  kp_sorted_rows nodes = kp_rows_by_mean(profile, KP_NODE_CALLS);
  kp_grid grid = {.screen = &view->screen, .columns = mark_columns};
  kp_check_memory(nodes.rows);
  uint32_t hidden = 0;
  for (uint32_t i = 0; i < nodes.count; i++) {
    if (kp_node_kind(profile, nodes.rows[i]) != KP_KIND_MARK) {
      continue;
    }
    if (grid.row_count == MOST_MARKS && view->options.limits.threshold_pct > 0) {
      hidden++;
      continue;
    }
    kp_grid_row(&grid);
    kp_cell(&grid, 0, kp_count(kp_get_mean(profile, KP_NODE_CALLS, nodes.rows[i])));
    kp_cell_path(view, &grid, 1, nodes.rows[i]);
  }
  free(nodes.rows);
  kp_print_table(&grid, "Marks");
  if (hidden > 0) {
    kp_screen_say(&view->screen, KP_DIM, "Hidden: %s more. Use --threshold 0 to show all.",
                  kp_count(hidden).text);
  }
}

void kp_print_kernels(kp_text_view *view) {
  kp_flat_row *rows = kp_flat_rows(view->profile, view->options.limits);
  kp_metric_list bytes = {{KP_LABEL_BYTES}, 1};
  kp_time_columns table = kp_time_columns_for(
      view->profile, kp_with_described_metrics(bytes, view->profile, KP_TABLE_LABELS));
  kp_view_begin_times(view);
  show_labels(view, &table, rows, KP_KIND_FOR,
              view->device_timed ? "Kernels and copies, ordered by GPU time where they have any"
                                 : "Kernels and copies");
  show_labels(view, &table, rows, KP_KIND_MPI, "MPI calls");
  show_labels(view, &table, rows, KP_KIND_FENCE, "Fences");
  show_labels(view, &table, rows, KP_KIND_REGION, "Regions");
  show_sections(view, &table);
  show_marks(view);
  free(rows);
  if (kp_other_threads_node(view->profile) != KP_NONE) {
    kp_screen_say(&view->screen, KP_DIM,
                  "The tables include the work under %s; the percentages in the heading do not.",
                  KP_OTHER_THREADS_LABEL);
  }
  kp_view_end(view);
}
