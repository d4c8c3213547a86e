/* A judged comparison in each format, and the wording that they share. */
#ifndef KP_COMPARE_REPORT_H
#define KP_COMPARE_REPORT_H

#include "analysis/status.h"
#include "formats/model/label.h"
#include "kpreport/query/compare/comparison.h"
#include "kpreport/render/text/grid.h"

/* Each is false after printing an error. Failed writes show in the stream's error flag. */
bool kp_comparison_text(const kp_screen *screen, const kp_comparison *comparison);
bool kp_comparison_markdown(const kp_screen *screen, const kp_comparison *comparison);
bool kp_comparison_json(const kp_screen *screen, const kp_comparison *comparison);
bool kp_comparison_junit(const kp_screen *screen, const kp_comparison *comparison);

const char *kp_status_name(kp_status status);
const char *kp_status_heading(kp_status status);

/* "FAIL: 2 regressions" */
kp_line kp_verdict_line(const kp_comparison *comparison);

/* "5 base runs against 3 new runs, on 4 ranks. Wall time 1.00 s -> 1.10 s (+10.0%). ..." */
kp_line kp_setting_line(const kp_comparison *comparison);

/* The node's path, or "(whole run)". */
kp_shown_label kp_place(const kp_atlas *atlas, uint32_t node, size_t width);

/* The same in a cell of a table, which shortens it as the screen demands. */
void kp_set_place(kp_grid *grid, size_t column, const kp_atlas *atlas, uint32_t node);

/* "300 ms lost, on rank 2 only": what the figures do not say, without any label. It may be "". */
kp_line kp_change_remark(const kp_change *change);

/* The words that lead to the path of the change's counterpart. */
static inline const char *kp_counterpart_lead(const kp_change *change) {
  return change->status == KP_REMOVED ? "now" : "was";
}

/* The remark, and then the counterpart. */
kp_line kp_change_detail(const kp_comparison *comparison, const kp_change *change);

/* "time 1.00 s -> 1.30 s (+30.0%): 300 ms lost, on rank 2 only" */
kp_line kp_change_line(const kp_comparison *comparison, const kp_change *change);

/* How many changes of a status a report for people lists. */
size_t kp_shown_count(const kp_comparison *comparison, kp_status status);

#endif
