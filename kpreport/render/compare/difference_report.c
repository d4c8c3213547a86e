#include "kpreport/render/compare/difference_report.h"

#include <math.h>

#include "analysis/status.h"

enum { BASE, NEW, DIFFERENCE, CHANGE, SLOWEST, GPU, CALLS, NAME };

static void print_side(const kp_screen *screen, const kp_comparison *comparison, kp_side side) {
  const kp_indexed_run *run =
      &comparison->runs[side == KP_BASE ? 0 : comparison->run_counts[KP_BASE]];
  kp_line line = {""};
  kp_line_add(&line, "%s %s", side == KP_BASE ? "base:" : "new: ", run->source);
  if (comparison->run_counts[side] > 1) {
    kp_line_add(&line, " and %zu more, of which the median is shown",
                comparison->run_counts[side] - 1);
  }
  if (run->ranks) {
    kp_line_add(&line, ", %u rank%s", run->ranks, run->ranks == 1 ? "" : "s");
  }
  kp_screen_say(screen, KP_BOLD, "%s", line.text);
}

static void set_levels(kp_grid *grid, const kp_difference_row *row, const kp_measure_info *measure,
                       kp_levels levels) {
  double growth = levels.new - levels.base;
  kp_grid_set(grid, BASE, KP_PLAIN,
              row->on_side[KP_BASE] ? kp_measure_figure(measure, levels.base).text : "-");
  kp_grid_set(grid, NEW, KP_PLAIN,
              row->on_side[KP_NEW] ? kp_measure_figure(measure, levels.new).text : "-");
  if (fabs(growth) > 0) {
    kp_grid_format(grid, DIFFERENCE, KP_PLAIN, "%c%s", growth < 0 ? '-' : '+',
                   kp_measure_figure(measure, fabs(growth)).text);
  }
  if (row->on_side[KP_BASE] && row->on_side[KP_NEW]) {
    kp_grid_set(grid, CHANGE, KP_PLAIN, kp_change_figure(levels.base, levels.new).text);
  } else {
    kp_grid_set(grid, CHANGE, KP_CYAN, row->on_side[KP_NEW] ? "added" : "removed");
  }
}

/* "10 -> 20", or the one figure that both sides have. */
static void set_pair(kp_grid *grid, size_t column, const kp_measure_info *measure,
                     kp_levels levels) {
  if (levels.base == levels.new &&levels.base > 0) {
    kp_grid_set(grid, column, KP_PLAIN, kp_measure_figure(measure, levels.base).text);
  } else if (levels.base > 0 || levels.new > 0) {
    kp_grid_format(grid, column, KP_PLAIN, "%s -> %s", kp_measure_figure(measure, levels.base).text,
                   kp_measure_figure(measure, levels.new).text);
  }
}

void kp_difference_text(const kp_screen *screen, const kp_comparison *comparison,
                        const kp_difference *difference) {
  static const kp_grid_column columns[] = {[BASE] = {"base", KP_GRID_FIGURE, 0},
                                           [NEW] = {"new", KP_GRID_FIGURE, 0},
                                           [DIFFERENCE] = {"difference", KP_GRID_FIGURE, 2},
                                           [CHANGE] = {"change", KP_GRID_FIGURE, 0},
                                           [SLOWEST] = {"on slowest rank", KP_GRID_FIGURE, 3},
                                           [GPU] = {"GPU time", KP_GRID_FIGURE, 1},
                                           [CALLS] = {"calls", KP_GRID_FIGURE, 4},
                                           [NAME] = {"name", KP_GRID_LABEL, 0},
                                           {0}};
  const kp_path_index *index = &comparison->index;
  bool has_ranks =
      comparison->runs[0].ranks > 1 || comparison->runs[comparison->run_counts[KP_BASE]].ranks > 1;
  print_side(screen, comparison, KP_BASE);
  print_side(screen, comparison, KP_NEW);
  for (size_t i = 0; i < index->note_count; i++) {
    kp_screen_say(screen, KP_YELLOW, "%s", index->notes[i]);
  }
  kp_screen_heading(screen, "%s", has_ranks ? "Time, as the mean over ranks" : "Time");
  kp_grid grid = {.screen = screen, .columns = columns};
  bool has_self_rows = false;
  for (size_t i = 0; i < difference->node_count; i++) {
    const kp_difference_row *row = &difference->nodes[i];
    const char *label =
        row->node == KP_ROOT ? "(whole run)" : kp_node_label(index->paths, row->node);
    if (row->is_self) {
      label = "[the code in between]";
      has_self_rows = true;
    }
    kp_grid_tree_row(&grid, row->depth);
    set_levels(&grid, row, &index->measures[KP_MEASURE_TIME], row->time);
    if (has_ranks && !row->is_self && row->on_side[KP_BASE] && row->on_side[KP_NEW]) {
      kp_grid_set(&grid, SLOWEST, KP_PLAIN,
                  kp_change_figure(row->slowest.base, row->slowest.new).text);
    }
    set_pair(&grid, GPU, &index->measures[KP_MEASURE_GPU], row->gpu);
    set_pair(&grid, CALLS, &index->measures[KP_MEASURE_CALLS], row->calls);
    kp_grid_set(&grid, NAME, KP_PLAIN, *label ? label : KP_EMPTY_LABEL);
  }
  kp_grid_print(&grid);
  if (has_self_rows) {
    kp_screen_say(screen, KP_DIM, "kpreport functions names the code in between, for either run");
  }
  if (difference->hidden_count > 0) {
    kp_screen_say(screen, KP_DIM, "%zu more below %g%% of wall time; --min-share 0 shows all",
                  difference->hidden_count, index->rules->min_share * 100);
  }
  if (difference->space_count > 0) {
    kp_screen_heading(screen, "%s", has_ranks ? "Peak memory, on the highest rank" : "Peak memory");
  }
  grid = (kp_grid){.screen = screen, .columns = columns};
  for (size_t i = 0; i < difference->space_count; i++) {
    const kp_difference_row *row = &difference->spaces[i];
    kp_grid_row(&grid);
    set_levels(&grid, row, &index->measures[KP_MEASURE_PEAK], row->peak);
    kp_grid_set(&grid, NAME, KP_PLAIN, kp_node_label(index->paths, row->node));
  }
  kp_grid_print(&grid);
}

static void put_pair(kp_json *json, const char *key, const kp_difference_row *row,
                     const kp_measure_info *measure, kp_levels levels) {
  kp_json_object(json, key);
  kp_measure_json(json, "base", measure, row->on_side[KP_BASE] ? levels.base : NAN);
  kp_measure_json(json, "new", measure, row->on_side[KP_NEW] ? levels.new : NAN);
  kp_json_end_object(json);
}

void kp_difference_json(FILE *out, const kp_comparison *comparison,
                        const kp_difference *difference) {
  const kp_path_index *index = &comparison->index;
  kp_json json = {.out = out, .line_depth = 2};
  kp_json_object(&json, NULL);
  kp_json_string(&json, "format", "kpmpi-difference");
  kp_json_integer(&json, "version", 1);
  kp_put_notes(&json, index);
  kp_json_array(&json, "nodes");
  for (size_t i = 0; i < difference->node_count; i++) {
    const kp_difference_row *row = &difference->nodes[i];
    if (row->is_self) {
      continue;
    }
    kp_json_object(&json, NULL);
    kp_put_path(&json, "path", index, row->node);
    kp_json_string(&json, "kind",
                   row->node == KP_ROOT ? NULL
                                        : kp_kind_name(kp_node_kind(index->paths, row->node)));
    put_pair(&json, "time_s", row, &index->measures[KP_MEASURE_TIME], row->time);
    put_pair(&json, "slowest_rank_time_s", row, &index->measures[KP_MEASURE_TIME], row->slowest);
    put_pair(&json, "gpu_s", row, &index->measures[KP_MEASURE_GPU], row->gpu);
    put_pair(&json, "calls", row, &index->measures[KP_MEASURE_CALLS], row->calls);
    kp_json_end_object(&json);
  }
  kp_json_end_array(&json);
  kp_json_array(&json, "spaces");
  for (size_t i = 0; i < difference->space_count; i++) {
    const kp_difference_row *row = &difference->spaces[i];
    kp_json_object(&json, NULL);
    kp_json_string(&json, "space", kp_node_label(index->paths, row->node));
    put_pair(&json, "peak_bytes", row, &index->measures[KP_MEASURE_PEAK], row->peak);
    kp_json_end_object(&json);
  }
  kp_json_end_array(&json);
  kp_json_end_object(&json);
}
