/* The peaks, churn and leaks of Views. */
#include <stdlib.h>

#include "analysis/figures.h"
#include "analysis/run_facts.h"
#include "analysis/sorted_rows.h"
#include "analysis/status.h"
#include "formats/model/label.h"
#include "kpreport/base/memory.h"
#include "kpreport/render/text/cells.h"
#include "kpreport/render/text/reports.h"

enum { SPACE_WIDTH = 64 };

/* The peaks of spaces and of regions. */
enum { PEAK, PEAK_RANK, MEAN_PEAK, ALL_ALLOCS, ALL_BYTES, NEVER_FREED, PEAK_SPACE, PEAK_PATH };

static const kp_grid_column peak_columns[] = {[PEAK] = {"peak", KP_GRID_FIGURE, 0},
                                              [PEAK_RANK] = {"on rank", KP_GRID_FIGURE, 0},
                                              [MEAN_PEAK] = {"mean peak", KP_GRID_FIGURE, 2},
                                              [ALL_ALLOCS] = {"allocs", KP_GRID_FIGURE, 1},
                                              [ALL_BYTES] = {"allocated", KP_GRID_FIGURE, 4},
                                              [NEVER_FREED] = {"never freed", KP_GRID_FIGURE, 3},
                                              [PEAK_SPACE] = {"space", KP_GRID_LABEL, 0},
                                              [PEAK_PATH] = {"path", KP_GRID_PATH, 0},
                                              {0}};

/* The Views that were in use at a peak, or at the end. */
enum { SIZE, SIZE_RANK, SHARE, COUNT, NOTE, VIEW_SPACE, LABEL, ORIGIN, SITE };

static const kp_grid_column view_columns[] = {
    [SIZE] = {"bytes", KP_GRID_FIGURE, 0},  [SIZE_RANK] = {"on rank", KP_GRID_FIGURE, 1},
    [SHARE] = {"share", KP_GRID_FIGURE, 1}, [COUNT] = {"count", KP_GRID_FIGURE, 2},
    [NOTE] = {"note", KP_GRID_WORD, 0},     [VIEW_SPACE] = {"space", KP_GRID_LABEL, 0},
    [LABEL] = {"View", KP_GRID_LABEL, 0},   [ORIGIN] = {"allocated in", KP_GRID_PATH, 0},
    [SITE] = {"site", KP_GRID_LABEL, 0},    {0}};

/* The highest rank's bytes in `column`, and that rank in the next. */
static void set_highest(const kp_text_view *view, kp_grid *grid, size_t column, kp_metric metric,
                        uint32_t row) {
  kp_stat stat = kp_get_stat(view->profile, metric, row);
  kp_cell(grid, column, kp_size(kp_stat_max(&stat)));
  kp_cell_rank(view, grid, column + 1, stat.max_rank, stat.unknown & KP_UNKNOWN_MAX_RANK);
}

static void add_peak(const kp_text_view *view, kp_grid *grid, kp_metric metric, uint32_t row) {
  kp_grid_row(grid);
  set_highest(view, grid, PEAK, metric, row);
  if (view->ranks > 1) {
    kp_cell(grid, MEAN_PEAK, kp_size(kp_get_mean(view->profile, metric, row)));
  }
}

static void add_view(const kp_text_view *view, kp_grid *grid, uint32_t row) {
  kp_grid_row(grid);
  kp_cell_label(grid, LABEL, KP_PLAIN, kp_row_label(view->profile, KP_TABLE_ALLOCS, row));
  kp_cell_path(view, grid, ORIGIN, kp_row_key(view->profile, KP_TABLE_ALLOCS, row).node);
  kp_cell_site(view, grid, SITE, kp_get_text(view->profile, KP_ALLOC_SITE, row));
}

/* Where there is only one space, its name goes without saying. */
static void set_space(const kp_text_view *view, kp_grid *grid, size_t column, kp_key key) {
  if (kp_row_count(view->profile, KP_TABLE_SPACES) > 1) {
    kp_cell_label(grid, column, KP_DIM, kp_text(view->profile, key.tag));
  }
}

static void print_spaces(const kp_text_view *view, const kp_sorted_rows *spaces) {
  kp_grid grid = {.screen = &view->screen, .columns = peak_columns};
  bool final = kp_live_is_never_freed(view->profile);
  for (uint32_t i = 0; i < spaces->count && i < view->options.top; i++) {
    uint32_t row = spaces->rows[i];
    add_peak(view, &grid, KP_SPACE_PEAK, row);
    kp_cell(&grid, ALL_ALLOCS, kp_count(kp_get_mean(view->profile, KP_SPACE_ALLOCS, row)));
    kp_cell(&grid, ALL_BYTES, kp_size(kp_get_mean(view->profile, KP_SPACE_ALLOC_BYTES, row)));
    kp_cell(&grid, NEVER_FREED,
            kp_size(final ? kp_get_mean(view->profile, KP_SPACE_LIVE_BYTES, row) : NAN));
    kp_cell_label(&grid, PEAK_SPACE, KP_BOLD, kp_space_name(view->profile, row));
  }
  kp_print_top(&grid, spaces->count, "Views by memory space");
}

static void print_at_peak(const kp_text_view *view, uint32_t space) {
  const kp_profile *profile = view->profile;
  kp_stat peak = kp_get_stat(profile, KP_SPACE_PEAK, space);
  kp_grid grid = {.screen = &view->screen, .columns = view_columns};
  kp_sorted_rows live = kp_rows_in_space(profile, KP_ALLOC_AT_PEAK_BYTES, space);
  kp_check_memory(live.rows);
  double rest = kp_stat_max(&peak);
  for (uint32_t i = 0; i < live.count && i < view->options.top; i++) {
    double bytes = (double)kp_get(profile, KP_ALLOC_AT_PEAK_BYTES, live.rows[i]);
    uint64_t count = kp_get(profile, KP_ALLOC_AT_PEAK_COUNT, live.rows[i]);
    rest -= bytes;
    add_view(view, &grid, live.rows[i]);
    kp_cell(&grid, SIZE, kp_size(bytes));
    kp_cell(&grid, SHARE, kp_share(bytes, kp_stat_max(&peak)));
    kp_cell(&grid, COUNT, kp_count(count ? (double)count : NAN));
  }
  free(live.rows);
  double hidden = (double)(live.count - grid.row_count);
  if (rest > 0 && grid.row_count > 0) {
    kp_grid_row(&grid);
    kp_cell(&grid, SIZE, kp_size(rest));
    kp_cell(&grid, SHARE, kp_share(rest, kp_stat_max(&peak)));
    kp_grid_format(&grid, LABEL, KP_DIM, hidden > 0 ? "[%s more; see --top]" : "[not in the input]",
                   kp_count(hidden).text);
  }
  kp_line title = {""};
  kp_line_add(&title, "Views in use at the %s peak of %s",
              kp_label_shown(kp_space_name(profile, space), SPACE_WIDTH).text,
              kp_size(kp_stat_max(&peak)).text);
  if (view->ranks > 1 && !(peak.unknown & KP_UNKNOWN_MAX_RANK)) {
    kp_line_add(&title, ", on %s", kp_rank_and_host(profile, peak.max_rank).text);
  }
  kp_print_table(&grid, title.text);
}

static void print_regions(const kp_text_view *view, uint32_t space) {
  const kp_profile *profile = view->profile;
  kp_grid grid = {.screen = &view->screen, .columns = peak_columns};
  kp_sorted_rows peaks = kp_rows_in_space(profile, KP_NODE_SPACE_PEAK, space);
  kp_check_memory(peaks.rows);
  size_t count = 0;
  for (uint32_t i = 0; i < peaks.count; i++) {
    kp_key key = kp_row_key(profile, KP_TABLE_NODE_SPACES, peaks.rows[i]);
    if (key.node != KP_ROOT && count++ < view->options.top) {
      add_peak(view, &grid, KP_NODE_SPACE_PEAK, peaks.rows[i]);
      kp_cell_path(view, &grid, PEAK_PATH, key.node);
    }
  }
  free(peaks.rows);
  kp_line title = {""};
  kp_line_add(&title, "Highest use of %s memory reached by the allocations in each region",
              kp_label_shown(kp_space_name(profile, space), SPACE_WIDTH).text);
  kp_print_top(&grid, count, title.text);
}

static void print_churn(const kp_text_view *view, kp_metric count, kp_metric bytes) {
  enum { ALLOCS, RATE, BYTES, EACH, SPACE, VIEW, PATH };
  static const kp_grid_column columns[] = {
      [ALLOCS] = {"allocs", KP_GRID_FIGURE, 0},   [RATE] = {"per second", KP_GRID_FIGURE, 2},
      [BYTES] = {"allocated", KP_GRID_FIGURE, 1}, [EACH] = {"each", KP_GRID_FIGURE, 3},
      [SPACE] = {"space", KP_GRID_LABEL, 0},      [VIEW] = {"View", KP_GRID_LABEL, 0},
      [PATH] = {"path", KP_GRID_PATH, 0},         {0}};
  const kp_profile *profile = view->profile;
  bool by_node = kp_metrics[count].table == KP_TABLE_NODES;
  kp_sorted_rows busiest = kp_rows_by_mean(profile, count);
  kp_grid grid = {.screen = &view->screen, .columns = columns};
  kp_check_memory(busiest.rows);
  for (uint32_t i = 0; i < busiest.count && i < view->options.top; i++) {
    uint32_t row = busiest.rows[i];
    double allocs = kp_get_mean(view->profile, count, row);
    kp_grid_row(&grid);
    kp_cell(&grid, ALLOCS, kp_count(allocs));
    kp_cell(&grid, RATE, kp_count(1e9 * allocs / view->wall_ns));
    kp_cell(&grid, BYTES, kp_size(kp_get_mean(view->profile, bytes, row)));
    kp_cell(&grid, EACH, kp_size(kp_get_mean(view->profile, bytes, row) / allocs));
    if (by_node) {
      kp_cell_path(view, &grid, PATH, row);
    } else {
      set_space(view, &grid, SPACE, kp_row_key(profile, KP_TABLE_ALLOC_LABELS, row));
      kp_cell_label(&grid, VIEW, KP_PLAIN, kp_row_label(profile, KP_TABLE_ALLOC_LABELS, row));
    }
  }
  free(busiest.rows);
  kp_print_top(&grid, busiest.count,
               by_node ? "Most frequent allocations, by path"
                       : "Most frequent allocations, by View");
}

static void print_never_freed(const kp_text_view *view) {
  const kp_profile *profile = view->profile;
  bool final = kp_live_is_never_freed(profile);
  kp_sorted_rows live = kp_rows_by_max(profile, KP_ALLOC_LIVE_BYTES);
  kp_grid grid = {.screen = &view->screen, .columns = view_columns};
  kp_check_memory(live.rows);
  for (uint32_t i = 0; i < live.count && i < view->options.top; i++) {
    add_view(view, &grid, live.rows[i]);
    set_highest(view, &grid, SIZE, KP_ALLOC_LIVE_BYTES, live.rows[i]);
    kp_cell(&grid, COUNT, kp_count(kp_get_max(profile, KP_ALLOC_LIVE_COUNT, live.rows[i])));
    set_space(view, &grid, VIEW_SPACE, kp_row_key(profile, KP_TABLE_ALLOCS, live.rows[i]));
    if (final && kp_is_kokkos_scratch(kp_row_label(profile, KP_TABLE_ALLOCS, live.rows[i]))) {
      kp_grid_set(&grid, NOTE, KP_DIM, "Kokkos scratch");
    }
  }
  free(live.rows);
  if (live.count == 0 && final && !profile->unknown[KP_ALLOC_LIVE_BYTES] &&
      !profile->columns[KP_SPACE_LIVE_BYTES] && kp_row_count(profile, KP_TABLE_SPACES) > 0) {
    kp_screen_heading(&view->screen, "Every View was freed.");
  }
  kp_print_top(&grid, live.count,
               final ? "Never freed"
                     : "Still in use when the profile was taken, before Kokkos ended");
}

void kp_print_memory(kp_text_view *view) {
  kp_view_begin(view);
  if (view->options.filtered) {
    kp_screen_say(&view->screen, KP_YELLOW,
                  "Memory totals are not filtered. A View that was allocated in a filtered-out "
                  "path is listed under the nearest region that was kept.");
  }
  if (kp_row_count(view->profile, KP_TABLE_SPACES) == 0) {
    kp_screen_say(&view->screen, KP_PLAIN, "No View allocation was recorded.");
  }
  kp_sorted_rows spaces = kp_rows_by_max(view->profile, KP_SPACE_PEAK);
  kp_check_memory(spaces.rows);
  print_spaces(view, &spaces);
  for (uint32_t i = 0; i < spaces.count && i < view->options.top; i++) {
    print_at_peak(view, spaces.rows[i]);
    print_regions(view, spaces.rows[i]);
  }
  free(spaces.rows);
  print_churn(view, KP_ALLOC_LABEL_COUNT, KP_ALLOC_LABEL_BYTES);
  print_churn(view, KP_NODE_ALLOCS, KP_NODE_ALLOC_BYTES);
  print_never_freed(view);
  kp_print_resident(view);
  kp_view_end(view);
}
