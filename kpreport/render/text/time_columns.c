#include "kpreport/render/text/time_columns.h"

#include <string.h>

#include "analysis/line.h"
#include "analysis/symbols.h"
#include "formats/base/units.h"
#include "kpreport/render/text/cells.h"

static const kp_grid_column usual_columns[COLUMN_COUNT + 1] = {
    [TIME] = {"time", KP_GRID_FIGURE, 0},
    [WALL_SHARE] = {"wall%", KP_GRID_FIGURE, 0},
    [MARKS] = {"", KP_GRID_WORD, 0},
    [GPU] = {"gpu", KP_GRID_FIGURE, 0},
    [GPU_SHARE] = {"gpu%", KP_GRID_FIGURE, 3},
    [GPU_ERROR] = {"error", KP_GRID_FIGURE, 0},
    [KERNELS] = {"kernels", KP_GRID_FIGURE, 4},
    [MPI] = {"mpi", KP_GRID_FIGURE, 4},
    [OTHER] = {"other", KP_GRID_FIGURE, 12},
    [SELF] = {"self", KP_GRID_FIGURE, 7},
    [MIN] = {"min", KP_GRID_FIGURE, 10},
    [MAX] = {"max", KP_GRID_FIGURE, 10},
    [IMBALANCE] = {"imbal", KP_GRID_FIGURE, 1},
    [SLOWEST] = {"slowest", KP_GRID_FIGURE, 1},
    [RATE] = {"kernels/s", KP_GRID_FIGURE, 11},
    [CALLS] = {"calls", KP_GRID_FIGURE, 2},
    [PER_CALL] = {"per call", KP_GRID_FIGURE, 4},

    [KIND] = {"kind", KP_GRID_WORD, 8},
    [NAME] = {"name", KP_GRID_LABEL, 0},
    [SITE] = {"site", KP_GRID_LABEL, 0}};

kp_time_columns kp_time_columns_for(const kp_profile *profile, kp_metric_list metrics) {
  kp_time_columns table = {.metrics = metrics};
  memcpy(table.columns, usual_columns, sizeof usual_columns);
  for (uint32_t i = 0; i < METRIC_COLUMNS; i++) {
    const char *title = i < metrics.count ? kp_metric_of(profile, metrics.items[i])->name : "";
    table.columns[METRIC + i] = (kp_grid_column){title, KP_GRID_FIGURE, 9};
  }
  for (uint32_t i = 0; i < PEAK_COLUMNS; i++) {
    table.columns[PEAK + i] = (kp_grid_column){"peak", KP_GRID_FIGURE, 6};
  }
  return table;
}

void kp_cell_metrics(const kp_time_columns *table, kp_grid *grid, const kp_profile *profile,
                     uint32_t row) {
  static kp_figure (*const in_unit[])(double) = {[KP_UNIT_COUNT] = kp_count,
                                                 [KP_UNIT_NS] = kp_duration,
                                                 [KP_UNIT_PS] = kp_duration,
                                                 [KP_UNIT_BYTES] = kp_size};
  for (uint32_t i = 0; i < table->metrics.count && i < METRIC_COLUMNS; i++) {
    kp_metric metric = table->metrics.items[i];
    double value = kp_shown_value(profile, metric, row);
    if (value > 0) {
      kp_grid_set(grid, METRIC + i, KP_PLAIN,
                  in_unit[kp_metric_of(profile, metric)->unit](value).text);
    }
  }
}

void kp_cell_calling_line(const kp_text_view *view, kp_grid *grid, const kp_node_line *line) {
  kp_cell_imbalance(view, grid, IMBALANCE, &line->time);
  kp_cell(grid, CALLS, kp_count(kp_stat_mean(&line->calls, view->ranks)));
  kp_grid_format(grid, NAME, KP_GREEN, "from %s%s",
                 kp_name_of_site(line->site.function ? &line->site : NULL).text,
                 line->is_estimated ? " (estimated)" : "");
}

void kp_note_further_metrics(const kp_time_columns *table, const kp_screen *screen,
                             const kp_profile *profile) {
  kp_line names = {""};
  for (uint32_t i = METRIC_COLUMNS; i < table->metrics.count; i++) {
    kp_line_add(&names, "%s%s", names.text[0] ? ", " : "",
                kp_metric_of(profile, table->metrics.items[i])->name);
  }
  if (names.text[0]) {
    kp_screen_say(screen, KP_DIM, "Hidden: the columns %s; see kpreport json or html.", names.text);
  }
}
