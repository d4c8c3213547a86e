#include "kpreport/render/text/memory_tables.h"

#include <stdlib.h>

#include "analysis/ranking.h"
#include "analysis/run_facts.h"
#include "analysis/status.h"
#include "formats/model/label.h"
#include "kpreport/render/text/cells.h"

enum { SPACE_WIDTH = 64 };

bool kp_print_top(kp_grid *grid, size_t all_rows, const char *title) {
  size_t shown = grid->row_count;
  if (shown > 0) {
    kp_screen_heading(grid->screen, "%s", title);
  }
  bool ok = kp_grid_print(grid);
  if (ok && all_rows > shown) {
    kp_screen_say(grid->screen, KP_DIM, "Hidden: %s more; see --top.",
                  kp_count((double)(all_rows - shown)).text);
  }
  return ok;
}

static double mean_of(const kp_view *view, kp_metric metric, uint32_t row) {
  kp_stat stat = kp_get_stat(view->profile, metric, row);
  return kp_stat_mean(&stat, view->ranks);
}

/* The highest rank's bytes in `column`, and that rank in the next. */
static void set_highest(const kp_view *view, kp_grid *grid, size_t column, kp_metric metric,
                        uint32_t row) {
  kp_stat stat = kp_get_stat(view->profile, metric, row);
  kp_cell(grid, column, kp_size(kp_stat_max(&stat)));
  kp_cell_max_rank(view, grid, column + 1, &stat);
}

/* The View of a row of allocations in `column`, and its path and site in the next two. */
static void set_origin(const kp_view *view, kp_grid *grid, size_t column, uint32_t row) {
  kp_cell_label(grid, column, KP_PLAIN, kp_row_label(view->profile, KP_TABLE_ALLOCS, row));
  kp_cell_path(view, grid, column + 1, kp_row_key(view->profile, KP_TABLE_ALLOCS, row).node);
  kp_cell_site(view, grid, column + 2, kp_get_text(view->profile, KP_ALLOC_SITE, row));
}

/* Where there is only one space, its name goes without saying. */
static void set_space(const kp_view *view, kp_grid *grid, size_t column, kp_key key) {
  if (kp_row_count(view->profile, KP_TABLE_SPACES) > 1) {
    kp_cell_label(grid, column, KP_DIM, kp_text(view->profile, key.tag));
  }
}

static bool print_spaces(const kp_view *view, const kp_ranking *spaces, size_t top) {
  enum { PEAK, RANK, MEAN, ALLOCS, BYTES, LEFT, SPACE };
  static const kp_grid_column columns[] = {
      [PEAK] = {"peak", KP_GRID_FIGURE, 0},       [RANK] = {"rank", KP_GRID_FIGURE, 0},
      [MEAN] = {"mean peak", KP_GRID_FIGURE, 2},  [ALLOCS] = {"allocs", KP_GRID_FIGURE, 1},
      [BYTES] = {"allocated", KP_GRID_FIGURE, 4}, [LEFT] = {"never freed", KP_GRID_FIGURE, 3},
      [SPACE] = {"space", KP_GRID_LABEL, 0},      {0}};
  kp_grid grid = {.screen = &view->screen, .columns = columns};
  bool final = kp_live_is_never_freed(view->profile);
  for (uint32_t i = 0; i < spaces->count && i < top; i++) {
    uint32_t row = spaces->rows[i];
    kp_grid_row(&grid);
    set_highest(view, &grid, PEAK, KP_SPACE_PEAK, row);
    if (view->ranks > 1) {
      kp_cell(&grid, MEAN, kp_size(mean_of(view, KP_SPACE_PEAK, row)));
    }
    kp_cell(&grid, ALLOCS, kp_count(mean_of(view, KP_SPACE_ALLOCS, row)));
    kp_cell(&grid, BYTES, kp_size(mean_of(view, KP_SPACE_ALLOC_BYTES, row)));
    kp_grid_set(&grid, LEFT, KP_PLAIN,
                final ? kp_size(mean_of(view, KP_SPACE_LIVE_BYTES, row)).text : "-");
    kp_cell_label(&grid, SPACE, KP_BOLD, kp_space_name(view->profile, row));
  }
  return kp_print_top(&grid, spaces->count, "Views by memory space");
}

static bool print_at_peak(const kp_view *view, const kp_ranking *live, uint32_t space, size_t top) {
  enum { BYTES, SHARE, COUNT, VIEW, PATH, SITE };
  static const kp_grid_column columns[] = {[BYTES] = {"bytes", KP_GRID_FIGURE, 0},
                                           [SHARE] = {"share", KP_GRID_FIGURE, 1},
                                           [COUNT] = {"count", KP_GRID_FIGURE, 2},
                                           [VIEW] = {"view", KP_GRID_LABEL, 0},
                                           [PATH] = {"allocated in", KP_GRID_PATH, 0},
                                           [SITE] = {"site", KP_GRID_LABEL, 0},
                                           {0}};
  const kp_profile *profile = view->profile;
  kp_stat peak = kp_get_stat(profile, KP_SPACE_PEAK, space);
  kp_grid grid = {.screen = &view->screen, .columns = columns};
  uint32_t tag = kp_row_key(profile, KP_TABLE_SPACES, space).tag;
  double rest = kp_stat_max(&peak);
  uint32_t hidden = 0;
  for (uint32_t i = 0; i < live->count; i++) {
    uint32_t row = live->rows[i];
    bool here = kp_row_key(profile, KP_TABLE_ALLOCS, row).tag == tag;
    hidden += here && grid.row_count == top;
    if (here && grid.row_count < top) {
      double bytes = (double)kp_get(profile, KP_ALLOC_AT_PEAK_BYTES, row);
      uint64_t count = kp_get(profile, KP_ALLOC_AT_PEAK_COUNT, row);
      rest -= bytes;
      kp_grid_row(&grid);
      kp_cell(&grid, BYTES, kp_size(bytes));
      kp_cell(&grid, SHARE, kp_share(bytes, kp_stat_max(&peak)));
      kp_grid_set(&grid, COUNT, KP_PLAIN, count ? kp_count((double)count).text : "-");
      set_origin(view, &grid, VIEW, row);
    }
  }
  if (rest > 0 && grid.row_count > 0) {
    kp_grid_row(&grid);
    kp_cell(&grid, BYTES, kp_size(rest));
    kp_cell(&grid, SHARE, kp_share(rest, kp_stat_max(&peak)));
    kp_grid_format(&grid, VIEW, KP_DIM, hidden ? "[%s more; see --top]" : "[not in the input]",
                   kp_count(hidden).text);
  }
  kp_line title = {""};
  kp_line_add(&title, "Live at the %s peak of %s",
              kp_label_shown(kp_text(profile, tag), SPACE_WIDTH).text,
              kp_size(kp_stat_max(&peak)).text);
  if (view->ranks > 1 && !(peak.unknown & KP_UNKNOWN_MAX_RANK)) {
    kp_line_add(&title, ", %s", kp_rank_and_host(profile, peak.max_rank).text);
  }
  return kp_print_top(&grid, 0, title.text);
}

static bool print_regions(const kp_view *view, const kp_ranking *peaks, uint32_t space,
                          size_t top) {
  enum { PEAK, RANK, MEAN, PATH };
  static const kp_grid_column columns[] = {[PEAK] = {"peak", KP_GRID_FIGURE, 0},
                                           [RANK] = {"rank", KP_GRID_FIGURE, 0},
                                           [MEAN] = {"mean peak", KP_GRID_FIGURE, 1},
                                           [PATH] = {"path", KP_GRID_PATH, 0},
                                           {0}};
  const kp_profile *profile = view->profile;
  kp_grid grid = {.screen = &view->screen, .columns = columns};
  uint32_t tag = kp_row_key(profile, KP_TABLE_SPACES, space).tag;
  size_t count = 0;
  for (uint32_t i = 0; i < peaks->count; i++) {
    kp_key key = kp_row_key(profile, KP_TABLE_NODE_SPACES, peaks->rows[i]);
    if (key.tag == tag && key.node != KP_ROOT && count++ < top) {
      kp_grid_row(&grid);
      set_highest(view, &grid, PEAK, KP_NODE_SPACE_PEAK, peaks->rows[i]);
      if (view->ranks > 1) {
        kp_cell(&grid, MEAN, kp_size(mean_of(view, KP_NODE_SPACE_PEAK, peaks->rows[i])));
      }
      kp_cell_path(view, &grid, PATH, key.node);
    }
  }
  kp_line title = {""};
  kp_line_add(&title, "The %s peak that each region's allocations reached",
              kp_label_shown(kp_text(profile, tag), SPACE_WIDTH).text);
  return kp_print_top(&grid, count, title.text);
}

bool kp_print_peaks(const kp_view *view, size_t top) {
  kp_ranking spaces = kp_rank_by_max(view->profile, KP_SPACE_PEAK);
  kp_ranking live = kp_rank_by_max(view->profile, KP_ALLOC_AT_PEAK_BYTES);
  kp_ranking peaks = kp_rank_by_max(view->profile, KP_NODE_SPACE_PEAK);
  bool ranked = spaces.rows && live.rows && peaks.rows;
  bool ok = ranked ? print_spaces(view, &spaces, top) : kp_view_out_of_memory();
  for (uint32_t i = 0; ranked && ok && i < spaces.count && i < top; i++) {
    ok = print_at_peak(view, &live, spaces.rows[i], top) &&
         print_regions(view, &peaks, spaces.rows[i], top);
  }
  free(spaces.rows);
  free(live.rows);
  free(peaks.rows);
  return ok;
}

static bool print_churn_of(const kp_view *view, kp_metric count, kp_metric bytes, size_t top) {
  enum { ALLOCS, RATE, BYTES, EACH, SPACE, VIEW, PATH };
  static const kp_grid_column columns[] = {
      [ALLOCS] = {"allocs", KP_GRID_FIGURE, 0},   [RATE] = {"a second", KP_GRID_FIGURE, 2},
      [BYTES] = {"allocated", KP_GRID_FIGURE, 1}, [EACH] = {"each", KP_GRID_FIGURE, 3},
      [SPACE] = {"space", KP_GRID_LABEL, 0},      [VIEW] = {"view", KP_GRID_LABEL, 0},
      [PATH] = {"path", KP_GRID_PATH, 0},         {0}};
  const kp_profile *profile = view->profile;
  bool by_node = kp_metrics[count].table == KP_TABLE_NODES;
  kp_ranking ranking = kp_rank_by_mean(profile, count);
  kp_grid grid = {.screen = &view->screen, .columns = columns, .failed = !ranking.rows};
  for (uint32_t i = 0; ranking.rows && i < ranking.count && i < top; i++) {
    uint32_t row = ranking.rows[i];
    double allocs = mean_of(view, count, row);
    kp_grid_row(&grid);
    kp_cell(&grid, ALLOCS, kp_count(allocs));
    kp_cell(&grid, RATE, kp_count(1e9 * allocs / view->wall_ns));
    kp_cell(&grid, BYTES, kp_size(mean_of(view, bytes, row)));
    kp_cell(&grid, EACH, kp_size(mean_of(view, bytes, row) / allocs));
    if (by_node) {
      kp_cell_path(view, &grid, PATH, row);
    } else {
      set_space(view, &grid, SPACE, kp_row_key(profile, KP_TABLE_ALLOC_LABELS, row));
      kp_cell_label(&grid, VIEW, KP_PLAIN, kp_row_label(profile, KP_TABLE_ALLOC_LABELS, row));
    }
  }
  free(ranking.rows);
  return kp_print_top(&grid, ranking.count,
                      by_node ? "Allocation churn by where it happens"
                              : "Allocation churn by View");
}

bool kp_print_churn(const kp_view *view, size_t top) {
  return print_churn_of(view, KP_ALLOC_LABEL_COUNT, KP_ALLOC_LABEL_BYTES, top) &&
         print_churn_of(view, KP_NODE_ALLOCS, KP_NODE_ALLOC_BYTES, top);
}

bool kp_print_never_freed(const kp_view *view, size_t top) {
  enum { BYTES, RANK, COUNT, NOTE, SPACE, VIEW, PATH, SITE };
  static const kp_grid_column columns[] = {[BYTES] = {"most", KP_GRID_FIGURE, 0},
                                           [NOTE] = {"note", KP_GRID_WORD, 0},
                                           [RANK] = {"rank", KP_GRID_FIGURE, 1},
                                           [COUNT] = {"count", KP_GRID_FIGURE, 2},
                                           [SPACE] = {"space", KP_GRID_LABEL, 0},
                                           [VIEW] = {"view", KP_GRID_LABEL, 0},
                                           [PATH] = {"allocated in", KP_GRID_PATH, 0},
                                           [SITE] = {"site", KP_GRID_LABEL, 0},
                                           {0}};
  const kp_profile *profile = view->profile;
  bool final = kp_live_is_never_freed(profile);
  kp_ranking live = kp_rank_by_max(profile, KP_ALLOC_LIVE_BYTES);
  kp_grid grid = {.screen = &view->screen, .columns = columns, .failed = !live.rows};
  for (uint32_t i = 0; live.rows && i < live.count && i < top; i++) {
    kp_stat count = kp_get_stat(profile, KP_ALLOC_LIVE_COUNT, live.rows[i]);
    kp_grid_row(&grid);
    set_highest(view, &grid, BYTES, KP_ALLOC_LIVE_BYTES, live.rows[i]);
    kp_cell(&grid, COUNT, kp_count(kp_stat_max(&count)));
    set_space(view, &grid, SPACE, kp_row_key(profile, KP_TABLE_ALLOCS, live.rows[i]));
    set_origin(view, &grid, VIEW, live.rows[i]);
    if (final && kp_view_is_kokkos_own(kp_row_label(profile, KP_TABLE_ALLOCS, live.rows[i]))) {
      kp_grid_set(&grid, NOTE, KP_DIM, "Kokkos's own");
    }
  }
  free(live.rows);
  if (live.count == 0 && final && !profile->unknown[KP_ALLOC_LIVE_BYTES] &&
      !profile->columns[KP_SPACE_LIVE_BYTES] && kp_row_count(profile, KP_TABLE_SPACES) > 0) {
    kp_screen_heading(&view->screen, "Every View was freed.");
  }
  return kp_print_top(&grid, live.count,
                      final ? "Never freed"
                            : "Live when the profile was taken, before Kokkos ended");
}
