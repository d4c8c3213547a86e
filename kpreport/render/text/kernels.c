/* The flat profile, and the sections and marks. */
#include <stdlib.h>

#include "analysis/figures.h"
#include "analysis/sorted_rows.h"
#include "formats/model/cost.h"
#include "formats/model/estimates.h"
#include "kpreport/base/memory.h"
#include "kpreport/query/views/calling_lines.h"
#include "kpreport/query/views/flat.h"
#include "kpreport/render/text/cells.h"
#include "kpreport/render/text/reports.h"
#include "kpreport/render/text/shapes.h"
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

typedef struct {
  kp_time_columns table;
  kp_sorted_rows labels;
  kp_label_paths *paths;
  kp_node_lines lines; /* with --sites */
} flat_profile;

/* A label that several lines call gets a row for each. */
static void add_lines(const kp_text_view *view, kp_grid *grid, kp_node_lines lines, uint32_t node) {
  uint32_t count = 0;
  for (uint32_t i = 0; i < lines.count; i++) {
    count += kp_same_label(view->profile, lines.items[i].node, node);
  }
  for (const kp_node_line *at = lines.items; count > 1 && at < lines.items + lines.count; at++) {
    if (kp_same_label(view->profile, at->node, node)) {
      kp_grid_tree_row(grid, 1);
      kp_cell_time(view, grid, TIME, (double)at->time.sum);
      set_spread(view, grid, &at->time, kp_stat_mean(&at->calls, 1));
      kp_cell_calling_line(view, grid, at);
    }
  }
}

static void add_label(kp_text_view *view, kp_grid *grid, const flat_profile *flat, uint32_t row) {
  const kp_profile *profile = view->profile;
  kp_stat time = kp_get_stat(profile, KP_LABEL_TIME, row);
  kp_stat gpu = kp_gpu_stat(profile, KP_LABEL_GPU, row);
  uint32_t kind = kp_row_key(profile, KP_TABLE_LABELS, row).tag;
  uint32_t node = flat->paths[row].node;
  kp_grid_row(grid);
  kp_cell_time(view, grid, TIME, kp_stat_mean(&time, 1));
  kp_cell_marks(view, grid, MARKS, node, kp_stat_mean(&time, 1), flat->paths[row].tool_ns);
  if (gpu.sum > 0) {
    kp_cell_time(view, grid, GPU, (double)gpu.sum);
    kp_cell_error(grid, GPU_ERROR, (double)kp_gpu_error(profile, KP_LABEL_GPU, row).sum,
                  (double)gpu.sum);
  }
  set_spread(view, grid, kp_deciding(kind, &time, &gpu), kp_get_sum(profile, KP_LABEL_CALLS, row));
  if (kind == KP_KIND_REGION) {
    kp_cell(grid, SELF, kp_duration(kp_get_sum(profile, KP_LABEL_SELF, row) / view->ranks));
  } else if (kp_kind_is_work(kind)) {
    kp_grid_set(grid, KIND, KP_DIM, kp_kind_name(kind));
  }
  kp_cell_metrics(&flat->table, grid, profile, row);
  if (node == KP_ROOT) {
    kp_cell_label(grid, NAME, KP_PLAIN, kp_row_label(profile, KP_TABLE_LABELS, row));
  } else {
    kp_cell_name(view, grid, NAME, KP_PLAIN, node);
  }
  kp_cell_site(view, grid, SITE, kp_get_text(profile, KP_NODE_SITE, node));
  add_lines(view, grid, flat->lines, node);
}

/* All kinds of work share the table of KP_KIND_FOR. */
static void show_labels(kp_text_view *view, const flat_profile *flat, kp_kind shown_kind,
                        const char *title) {
  const kp_profile *profile = view->profile;
  double floor_ns = kp_floor_ns(profile, view->options.limits.threshold_pct);
  kp_grid grid = {.screen = &view->screen, .columns = flat->table.columns};
  kp_hidden hidden = {0};
  for (uint32_t i = 0; i < flat->labels.count; i++) {
    uint32_t row = flat->labels.rows[i];
    uint32_t kind = kp_row_key(profile, KP_TABLE_LABELS, row).tag;
    if ((kp_kind_is_work(kind) ? KP_KIND_FOR : kind) != shown_kind) {
      continue;
    }
    kp_stat time = kp_get_stat(profile, KP_LABEL_TIME, row);
    kp_stat gpu = kp_gpu_stat(profile, KP_LABEL_GPU, row);
    if (kp_passes(&time, &gpu, view->ranks, floor_ns)) {
      add_label(view, &grid, flat, row);
    } else {
      kp_hide(&hidden, kp_get_sum(profile, KP_LABEL_SELF, row), (double)gpu.sum);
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
  kp_metric_list metrics = kp_with_described_metrics((kp_metric_list){{KP_LABEL_BYTES}, 1},
                                                     view->profile, KP_TABLE_LABELS);
  flat_profile flat = {kp_time_columns_for(view->profile, metrics),
                       kp_labels_by_cost(view->profile),
                       .paths = kp_paths_of_labels(view->profile)};
  if (view->options.show_sites) {
    flat.lines = kp_label_lines_of(view->profile, view->sites);
  }
  kp_check_memory(flat.labels.rows);
  kp_view_begin_times(view);
  show_labels(view, &flat, KP_KIND_FOR,
              view->device_timed ? "Kernels and copies, ordered by GPU time where they have any"
                                 : "Kernels and copies");
  kp_print_shapes(view);
  show_labels(view, &flat, KP_KIND_MPI, "MPI calls");
  show_labels(view, &flat, KP_KIND_FENCE, "Fences");
  show_labels(view, &flat, KP_KIND_REGION, "Regions");
  show_sections(view, &flat.table);
  show_marks(view);
  kp_note_further_metrics(&flat.table, &view->screen, view->profile);
  free(flat.labels.rows);
  free(flat.paths);
  free(flat.lines.items);
  if (kp_other_threads_node(view->profile) != KP_NONE) {
    kp_screen_say(&view->screen, KP_DIM,
                  "The tables include the work under %s; the percentages in the heading do not.",
                  KP_OTHER_THREADS_LABEL);
  }
  kp_view_end(view);
}
