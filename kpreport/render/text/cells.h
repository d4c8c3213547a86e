/* Cells of the text reports. Each function sets one column of the grid's newest row. */
#ifndef KP_CELLS_H
#define KP_CELLS_H

#include "kpreport/render/text/view.h"

static inline void kp_cell(kp_grid *grid, size_t column, kp_figure figure) {
  kp_grid_set(grid, column, KP_PLAIN, figure.text);
}

kp_figure kp_whole_number(uint64_t value);

/* `part` in percent of `whole`; "-" if either is unknown. */
kp_figure kp_share(double part, double whole);

/* Mean time in `column`, and its share of wall time in the next. */
void kp_cell_time(const kp_view *view, kp_grid *grid, size_t column, double summed_ns);

/* Imbalance in `column` and the slowest rank in the next; nothing for a run of one rank. */
void kp_cell_imbalance(const kp_view *view, kp_grid *grid, size_t column, const kp_stat *time);

/* The rank with the highest or lowest value. */
void kp_cell_max_rank(const kp_view *view, kp_grid *grid, size_t column, const kp_stat *stat);
void kp_cell_min_rank(const kp_view *view, kp_grid *grid, size_t column, const kp_stat *stat);

/* "*" for a launch-only time, "~" where the tool's own part passes 5%. kp_view_end explains. */
void kp_cell_marks(kp_view *view, kp_grid *grid, size_t column, uint32_t node, double summed_ns,
                   double tool_ns);

/* Regions stand out, and so do MPI calls. */
kp_style kp_kind_style(uint32_t kind);

/* Any label; a node's label, with its source line if it is a lambda; a node's whole path. */
void kp_cell_label(kp_grid *grid, size_t column, kp_style style, const char *label);
void kp_cell_name(const kp_view *view, kp_grid *grid, size_t column, kp_style style, uint32_t node);
void kp_cell_path(const kp_view *view, kp_grid *grid, size_t column, uint32_t node);

/* With --sites: "file:line", or the function. */
void kp_cell_site(const kp_view *view, kp_grid *grid, size_t column, const char *backtrace);

#endif
