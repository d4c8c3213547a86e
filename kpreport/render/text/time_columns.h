/* The columns of the trees and of the flat profile. Each table fills those that it needs. */
#ifndef KP_TIME_COLUMNS_H
#define KP_TIME_COLUMNS_H

#include "kpreport/query/sites/node_lines.h"
#include "kpreport/query/views/metrics.h"
#include "kpreport/render/text/view.h"

enum { METRIC_COLUMNS = 8, PEAK_COLUMNS = 3 };

enum {
  TIME,
  WALL_SHARE,
  MARKS,
  GPU,
  GPU_SHARE,
  GPU_ERROR,
  KERNELS,
  MPI,
  OTHER,
  SELF,
  MIN,
  MAX,
  IMBALANCE,
  SLOWEST,
  RATE,
  CALLS,
  PER_CALL,
  METRIC,
  PEAK = METRIC + METRIC_COLUMNS,
  KIND = PEAK + PEAK_COLUMNS,
  NAME,
  SITE,
  COLUMN_COUNT
};

typedef struct {
  kp_grid_column columns[COLUMN_COUNT + 1];
  kp_metric_list metrics; /* the first of them have the columns from METRIC on */
} kp_time_columns;

/* The columns, with one for each of `metrics` under the name that the profile gives it. */
kp_time_columns kp_time_columns_for(const kp_profile *profile, kp_metric_list metrics);

/* Sets those columns in the grid's newest row, where the profile's row has a figure above 0. */
void kp_cell_metrics(const kp_time_columns *table, kp_grid *grid, const kp_profile *profile,
                     uint32_t row);

/* Fills the grid's newest row with one of the lines that call the label in the row above. */
void kp_cell_calling_line(const kp_text_view *view, kp_grid *grid, const kp_node_line *line);

/* Prints a note that names the metrics for which there was no column, if there are any. */
void kp_note_further_metrics(const kp_time_columns *table, const kp_screen *screen,
                             const kp_profile *profile);

#endif
