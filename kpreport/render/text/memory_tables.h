/* The tables of `kpreport memory`. Each prints at most `top` rows and says how many it left out,
 * and is false after printing an error. */
#ifndef KP_MEMORY_TABLES_H
#define KP_MEMORY_TABLES_H

#include "kpreport/render/text/view.h"

/* Of Views: each space's peak with what was live then and its regions; churn; what was left. */
bool kp_print_peaks(const kp_view *view, size_t top);
bool kp_print_churn(const kp_view *view, size_t top);
bool kp_print_never_freed(const kp_view *view, size_t top);

/* Of the processes: RSS against each host's limit. */
bool kp_print_resident(const kp_view *view, size_t top);

/* Prints the title and the grid, unless that is empty, and notes the rows beyond it. */
bool kp_print_top(kp_grid *grid, size_t all_rows, const char *title);

#endif
