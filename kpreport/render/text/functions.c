/* The sampled functions and lines, the time off the CPU, and the lines that call MPI. */
#include "kpreport/query/views/functions.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/figures.h"
#include "analysis/run_facts.h"
#include "analysis/sorted_rows.h"
#include "formats/model/cost.h"
#include "formats/model/label.h"
#include "kpreport/base/memory.h"
#include "kpreport/query/views/calling_lines.h"
#include "kpreport/query/views/sampled_rows.h"
#include "kpreport/query/views/symbols.h"
#include "kpreport/render/text/cells.h"
#include "kpreport/render/text/reports.h"

enum {
  TIME,
  WALL_SHARE,
  TOTAL,
  TOTAL_SHARE,
  BLOCKED,
  CORE_WAIT,
  READ,
  WRITTEN,
  SYSTEM,
  WORKERS,
  WAIT,
  WAIT_ERROR,
  CALLS,
  IMBALANCE,
  SLOWEST,
  LINE,
  NAME,
  LIBRARY,
  LABEL,
  COLUMN_COUNT
};

typedef struct {
  kp_grid_column items[COLUMN_COUNT + 1];
} column_list;

static const column_list usual_columns = {{[TIME] = {"self", KP_GRID_FIGURE, 0},
                                           [WALL_SHARE] = {"wall%", KP_GRID_FIGURE, 0},
                                           [TOTAL] = {"total", KP_GRID_FIGURE, 6},
                                           [TOTAL_SHARE] = {"total%", KP_GRID_FIGURE, 2},
                                           [BLOCKED] = {"blocked", KP_GRID_FIGURE, 0},
                                           [CORE_WAIT] = {"no core", KP_GRID_FIGURE, 0},
                                           [READ] = {"read", KP_GRID_FIGURE, 3},
                                           [WRITTEN] = {"written", KP_GRID_FIGURE, 3},
                                           [SYSTEM] = {"system", KP_GRID_FIGURE, 7},
                                           [WORKERS] = {"threads", KP_GRID_FIGURE, 7},
                                           [WAIT] = {"waiting", KP_GRID_FIGURE, 2},
                                           [WAIT_ERROR] = {"error", KP_GRID_FIGURE, 2},
                                           [CALLS] = {"calls", KP_GRID_FIGURE, 2},
                                           [IMBALANCE] = {"imbal", KP_GRID_FIGURE, 1},
                                           [SLOWEST] = {"slowest", KP_GRID_FIGURE, 1},
                                           [LINE] = {"line", KP_GRID_WORD, 0},
                                           [NAME] = {"function", KP_GRID_LABEL, 0},
                                           [LIBRARY] = {"mostly in", KP_GRID_LABEL, 4},
                                           [LABEL] = {"kernel", KP_GRID_LABEL, 5}}};

enum { NAME_WIDTH = 60, LIBRARY_WIDTH = 40 };

static void set_name(const kp_text_view *view, kp_grid *grid, size_t column, const char *name,
                     size_t width) {
  if (name) {
    kp_grid_set(grid, column, KP_PLAIN,
                view->screen.full_names ? name : kp_function_shown(name, width).text);
  }
}

static bool passes(const kp_text_view *view, const kp_stat *time) {
  double floor_ns = kp_floor_ns(view->profile, view->options.limits.threshold_pct);
  return time->sum > 0 && kp_slowest_ns(time, view->ranks) >= floor_ns;
}

static void set_time_if_any(const kp_text_view *view, kp_grid *grid, size_t column,
                            const kp_stat *time) {
  if (time->sum > 0) {
    kp_cell(grid, column, kp_duration(kp_stat_mean(time, view->ranks)));
  }
}

static void start_row(const kp_text_view *view, kp_grid *grid, const kp_stat *time,
                      const kp_site *site) {
  kp_grid_row(grid);
  kp_cell_time(view, grid, TIME, (double)time->sum);
  kp_cell_imbalance(view, grid, IMBALANCE, time);
  if (site->file) {
    kp_cell_line(view, grid, LINE, site);
  }
  set_name(view, grid, NAME, site->function, NAME_WIDTH);
}

static void show_on_cpu(const kp_text_view *view, kp_functions functions, kp_place place,
                        bool are_lines, const char *title) {
  column_list columns = usual_columns;
  columns.items[LINE].title = are_lines ? "line" : "hottest line";
  kp_grid grid = {.screen = &view->screen, .columns = columns.items};
  size_t rows = 0;
  for (const kp_function *at = functions.items; at < functions.items + functions.count; at++) {
    if (!passes(view, &at->self) || rows++ >= view->options.top) {
      continue;
    }
    start_row(view, &grid, &at->self, &at->site);
    if (!are_lines) {
      kp_cell_time(view, &grid, TOTAL, (double)at->total.sum);
      set_time_if_any(view, &grid, SYSTEM, &at->system);
      set_time_if_any(view, &grid, WORKERS, &at->workers);
    }
    set_name(view, &grid, LIBRARY, at->library, LIBRARY_WIDTH);
    if (place == KP_IN_KERNEL && at->label) {
      kp_grid_set(&grid, LABEL, KP_PLAIN,
                  view->screen.full_names ? at->label
                                          : kp_label_shown(at->label, LIBRARY_WIDTH).text);
    }
  }
  kp_print_top(&grid, rows, title);
  free(functions.items);
}

static void show_place(const kp_text_view *view, kp_place place, const char *functions_title,
                       const char *lines_title) {
  show_on_cpu(view, kp_functions_of(view->profile, view->sites, 1U << place), place, false,
              functions_title);
  kp_functions lines = kp_hot_lines_of(view->profile, view->sites, 1U << place);
  size_t kept = 0;
  for (size_t i = 0; i < lines.count; i++) {
    if (lines.items[i].site.file) {
      lines.items[kept++] = lines.items[i];
    }
  }
  lines.count = kept;
  show_on_cpu(view, lines, place, true, lines_title);
}

/* What a rank does with its core while it is in MPI or in a fence is a part of that waiting. */
static void show_off_cpu(const kp_text_view *view) {
  column_list columns = usual_columns;
  columns.items[TIME].title = "time";
  kp_grid grid = {.screen = &view->screen, .columns = columns.items};
  kp_functions lines =
      kp_hot_lines_of(view->profile, view->sites, 1U << KP_OUTSIDE_KERNELS | 1U << KP_IN_KERNEL);
  kp_sort_by_time_off_cpu(&lines);
  size_t rows = 0;
  for (const kp_function *at = lines.items; at < lines.items + lines.count; at++) {
    if (!passes(view, &at->off_cpu) || rows++ >= view->options.top) {
      continue;
    }
    start_row(view, &grid, &at->off_cpu, &at->site);
    set_time_if_any(view, &grid, BLOCKED, &at->blocked);
    set_time_if_any(view, &grid, CORE_WAIT, &at->core_wait);
    kp_cell_bytes_if_any(&grid, READ, kp_stat_mean(&at->read_bytes, view->ranks));
    kp_cell_bytes_if_any(&grid, WRITTEN, kp_stat_mean(&at->written_bytes, view->ranks));
    set_name(view, &grid, LIBRARY, at->library, LIBRARY_WIDTH);
  }
  kp_print_top(&grid, rows, "Off the CPU: blocked, or waiting for a core");
  free(lines.items);
}

static void show_gaps(const kp_text_view *view, const kp_sample_tables *tables) {
  if (kp_row_count(view->profile, tables->gaps) == 0) {
    return;
  }
  column_list columns = usual_columns;
  columns.items[TIME].title = "time";
  columns.items[NAME].title = "gap";
  columns.items[LABEL].title = "in";
  kp_grid grid = {.screen = &view->screen, .columns = columns.items};
  kp_symbols symbols = kp_symbols_of(view->sites);
  kp_sorted_rows gaps = kp_rows_by_mean(view->profile, tables->gap_time);
  kp_check_memory(gaps.rows);
  size_t rows = 0;
  for (uint32_t i = 0; i < gaps.count; i++) {
    kp_stat time = kp_get_stat(view->profile, tables->gap_time, gaps.rows[i]);
    uint32_t node = kp_row_key(view->profile, tables->gaps, gaps.rows[i]).node;
    double own = kp_get_sum(view->profile, KP_NODE_SELF, node);
    if ((double)time.sum > own) {
      time = kp_scaled_stat(time, own / (double)time.sum);
    }
    if (passes(view, &time) && rows++ < view->options.top) {
      start_row(view, &grid, &time, &(kp_site){0});
      kp_grid_set(&grid, NAME, KP_PLAIN,
                  kp_name_of_gap(view->profile, &symbols, gaps.rows[i]).text);
      kp_cell_path(view, &grid, LABEL, node);
    }
  }
  kp_print_top(&grid, rows, "Gaps between kernels and MPI calls");
  free(gaps.rows);
}

/* Returns whether the sample's error is shown. A bound has left it out. */
static bool set_waiting(const kp_text_view *view, kp_grid *grid, const kp_node_line *line) {
  if (kp_line_wait_is_bound(line)) {
    kp_grid_format(grid, WAIT, KP_PLAIN, ">= %s",
                   kp_duration(kp_least_wait_of_line(line) / view->ranks).text);
    return false;
  }
  set_time_if_any(view, grid, WAIT, &line->wait);
  return kp_cell_wait_error(grid, WAIT_ERROR, kp_stat_mean(&line->wait_error, view->ranks),
                            kp_stat_mean(&line->time, view->ranks));
}

static void show_mpi_lines(const kp_text_view *view) {
  column_list columns = usual_columns;
  columns.items[TIME].title = "time";
  columns.items[LIBRARY] = (kp_grid_column){"call", KP_GRID_WORD, 0};
  kp_grid grid = {.screen = &view->screen, .columns = columns.items};
  kp_node_lines lines = kp_label_lines_of(view->profile, view->sites);
  size_t rows = 0;
  bool has_errors = false;
  for (const kp_node_line *at = lines.items; at < lines.items + lines.count; at++) {
    if (kp_node_kind(view->profile, at->node) == KP_KIND_MPI && at->site.function &&
        passes(view, &at->time) && rows++ < view->options.top) {
      start_row(view, &grid, &at->time, &at->site);
      has_errors |= set_waiting(view, &grid, at);
      kp_cell(&grid, CALLS, kp_count(kp_stat_mean(&at->calls, view->ranks)));
      kp_grid_set(&grid, LIBRARY, KP_CYAN, kp_node_label(view->profile, at->node));
    }
  }
  kp_print_top(&grid, rows, "MPI calls by the line that makes them");
  if (has_errors) {
    kp_explain_wait_error(view);
  }
  free(lines.items);
}

static double sum_of_rows(const kp_profile *profile, kp_table table, kp_metric metric) {
  double sum = 0;
  for (uint32_t row = 0; metric != KP_NO_METRIC && row < kp_row_count(profile, table); row++) {
    sum += kp_get_sum(profile, metric, row);
  }
  return sum;
}

static void note_unsampled_cpu_time(const kp_text_view *view, const kp_sample_tables *tables) {
  const kp_profile *profile = view->profile;
  kp_metric cpu = kp_metric_find(&profile->schema, KP_TABLE_RANKS, "cpu");
  if (cpu == KP_NO_METRIC || view->options.filtered) {
    return;
  }
  double used = (double)kp_rank_stat(profile, cpu).sum;
  double missed = used - sum_of_rows(profile, tables->samples, tables->time) -
                  sum_of_rows(profile, tables->samples, tables->workers) +
                  sum_of_rows(profile, tables->samples, tables->core_wait) +
                  sum_of_rows(profile, tables->samples, tables->blocked);
  if (missed > 0.1 * used && missed / view->ranks > 0.1 * view->wall_ns) {
    kp_screen_say(&view->screen, KP_YELLOW,
                  "%s of CPU time has no samples. They miss the first moments of the run and of "
                  "each thread, and so all of a short-lived one.",
                  kp_duration(missed / view->ranks).text);
  }
}

/* Says why time has no function's name, where a twentieth of it has none. */
static void note_missing_names(const kp_text_view *view, const kp_sample_tables *tables) {
  const kp_profile *profile = view->profile;
  double in_system = 0;
  double nameless = 0;
  for (uint32_t row = 0; row < kp_row_count(profile, tables->samples); row++) {
    const char *text = kp_row_label(profile, tables->samples, row);
    kp_stack stack = kp_sites_stack(view->sites, text);
    double time = kp_get_mean(profile, tables->time, row);
    in_system += strcmp(text, KP_SYSTEM_STACK) == 0 ? time : 0;
    nameless += stack.charged < stack.count && stack.frames[stack.charged].is_nameless ? time : 0;
  }
  if (in_system > 0.05 * view->wall_ns) {
    kp_screen_say(&view->screen, KP_DIM,
                  "The callers of " KP_SYSTEM_FUNCTION " are hidden from ordinary users, unless "
                  "kernel.perf_event_paranoid is 1 or less.");
  }
  if (nameless > 0.05 * view->wall_ns) {
    kp_screen_say(
        &view->screen, KP_YELLOW,
        "A binary is stripped, rebuilt or missing, so its addresses stand for functions. "
        "Name a folder with the one that ran, or its debug file, in KPREPORT_DEBUG_PATH.");
  }
}

static void note_bytes(const kp_text_view *view, const kp_sample_tables *tables) {
  double read = (double)kp_rank_stat(view->profile, tables->rank_read_bytes).sum / view->ranks;
  double written =
      (double)kp_rank_stat(view->profile, tables->rank_written_bytes).sum / view->ranks;
  if (read + written >= 1 << 20) {
    kp_screen_say(&view->screen, KP_DIM, "In all, %s read %s and wrote %s.",
                  view->ranks > 1 ? "the average rank" : "the program", kp_size(read).text,
                  kp_size(written).text);
  }
}

static void note_samples(const kp_text_view *view, const kp_sample_tables *tables) {
  enum { FEW_SAMPLES = 25 };
  double taken = (double)kp_rank_stat(view->profile, tables->rank_samples).sum;
  double lost = (double)kp_rank_stat(view->profile, tables->rank_lost).sum;
  double period = kp_sample_period_ns(view->profile);
  fputc('\n', view->screen.out);
  if (taken < FEW_SAMPLES) {
    kp_screen_say(&view->screen, KP_YELLOW,
                  "The times on the CPU are rough, since there are only %s samples. "
                  "KPMPI_SAMPLE=1000 takes more.",
                  kp_count(taken).text);
  } else {
    /* The standard error of a share is largest at one half. */
    kp_screen_say(&view->screen, KP_DIM,
                  "The times of functions and lines are estimates from %s samples, one every %s. "
                  "Their shares have a standard error of at most %s points.",
                  kp_count(taken).text, kp_duration(period).text,
                  kp_fixed(50 / sqrt(taken), 1).text);
  }
  if (lost > 0) {
    kp_screen_say(&view->screen, KP_YELLOW, "%s more samples were lost.", kp_count(lost).text);
  }
}

void kp_print_functions(kp_text_view *view) {
  kp_sample_tables tables = kp_sample_tables_of(&view->profile->schema);
  const char *no_samples = kp_why_no_samples(view->profile);
  kp_view_begin_times(view);
  if (no_samples) {
    kp_screen_say(&view->screen, KP_YELLOW, "%s", no_samples);
  }
  show_place(view, KP_OUTSIDE_KERNELS, "Functions outside kernels", "Hot lines outside kernels");
  show_gaps(view, &tables);
  show_place(view, KP_IN_KERNEL, "Functions inside kernels and copies",
             "Hot lines inside kernels and copies");
  show_off_cpu(view);
  show_mpi_lines(view);
  if (!no_samples) {
    note_samples(view, &tables);
    note_unsampled_cpu_time(view, &tables);
    note_missing_names(view, &tables);
    note_bytes(view, &tables);
  }
  kp_view_end(view);
}
