/* Cells of the text reports. Each function sets one column of the grid's newest row. */
#ifndef KP_CELLS_H
#define KP_CELLS_H

#include "kpreport/render/text/view.h"

/* A figure in no particular style. */
static inline void kp_cell(kp_grid *grid, size_t column, kp_figure figure) {
  kp_grid_set(grid, column, KP_PLAIN, figure.text);
}

/* A size, for a column that is left out where all are 0. */
static inline void kp_cell_bytes_if_any(kp_grid *grid, size_t column, double bytes) {
  kp_grid_set(grid, column, KP_PLAIN, bytes > 0 ? kp_size(bytes).text : "");
}

/* The same for a size that is only a lower bound. */
static inline void kp_cell_least_bytes_if_any(kp_grid *grid, size_t column, double bytes) {
  kp_grid_format(grid, column, KP_PLAIN, "%s%s", bytes > 0 ? ">= " : "",
                 bytes > 0 ? kp_size(bytes).text : "");
}

/* `part` in percent of `whole`; "-" if either is unknown. */
kp_figure kp_share(double part, double whole);

/* Mean time in `column`, and its share of wall time in the next. */
void kp_cell_time(const kp_text_view *view, kp_grid *grid, size_t column, double summed_ns);

/* The error of an estimate, in percent of it; nothing if the error is 0. */
void kp_cell_error(kp_grid *grid, size_t column, double error, double estimate);

/* The sample's error in the waiting of MPI calls, if it is over 5% of their time. Returns whether
 * it is, and the table then needs kp_explain_wait_error under it. */
bool kp_cell_wait_error(kp_grid *grid, size_t column, double error_ns, double time_ns);
void kp_explain_wait_error(const kp_text_view *view);

/* Imbalance in `column` and the slowest rank in the next; nothing for a run of one rank. */
void kp_cell_imbalance(const kp_text_view *view, kp_grid *grid, size_t column, const kp_stat *time);

/* A rank, or "-" if it is unknown; nothing for a run of one rank. */
void kp_cell_rank(const kp_text_view *view, kp_grid *grid, size_t column, uint32_t rank,
                  bool unknown);

/* "*" for a launch-only time, "~" by kp_overhead_to_note. kp_view_end explains. */
void kp_cell_marks(kp_text_view *view, kp_grid *grid, size_t column, uint32_t node,
                   double summed_ns, double tool_ns);

/* Any label; a node's label, with its source line if it is a lambda; a node's whole path. */
void kp_cell_label(kp_grid *grid, size_t column, kp_style style, const char *label);
void kp_cell_name(const kp_text_view *view, kp_grid *grid, size_t column, kp_style style,
                  uint32_t node);
void kp_cell_path(const kp_text_view *view, kp_grid *grid, size_t column, uint32_t node);

/* "file:line", or the function, or "-". */
void kp_cell_line(const kp_text_view *view, kp_grid *grid, size_t column, const kp_site *site);

/* With --sites: "file:line", or the function. */
void kp_cell_site(const kp_text_view *view, kp_grid *grid, size_t column, const char *backtrace);

/* Prints the grid under a title, unless it has no rows, and frees it. */
void kp_print_table(kp_grid *grid, const char *title);

/* The same, and says how many of `all_rows` rows --top left out. */
void kp_print_top(kp_grid *grid, size_t all_rows, const char *title);

#endif
