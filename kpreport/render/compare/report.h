/* A judged comparison in each format, and the wording that they share. */
#ifndef KP_COMPARE_REPORT_H
#define KP_COMPARE_REPORT_H

#include "analysis/status.h"
#include "kpreport/query/compare/comparison.h"
#include "kpreport/render/compare/figures.h"

/* Each writes the whole report to the screen. Failed writes show in the stream's error flag. */
void kp_comparison_text(const kp_screen *screen, const kp_comparison *comparison);
void kp_comparison_markdown(const kp_screen *screen, const kp_comparison *comparison);
void kp_comparison_json(const kp_screen *screen, const kp_comparison *comparison);
void kp_comparison_junit(const kp_screen *screen, const kp_comparison *comparison);

/* What JSON calls a status, and the heading above its changes. */
const char *kp_status_name(kp_status status);
const char *kp_status_heading(kp_status status);

/* "FAIL: 2 regressions", "UNSETTLED: ..." or "PASS: ..." */
kp_line kp_verdict_line(const kp_comparison *comparison);

/* "5 base runs against 3 new runs, on 4 ranks. Wall time 1.00 s -> 1.10 s (+10.0%). ..." */
kp_line kp_setting_line(const kp_comparison *comparison);

/* "300 ms lost, on rank 2 only": what the figures do not say, without any label. It may be "". */
kp_line kp_change_remark(const kp_change *change);

/* The words that lead to the path of the change's counterpart. */
const char *kp_counterpart_lead(const kp_change *change);

/* The remark, and then the counterpart. */
kp_line kp_change_detail(const kp_comparison *comparison, const kp_change *change);

/* "time 1.00 s -> 1.30 s (+30.0%): 300 ms lost, on rank 2 only" */
kp_line kp_change_line(const kp_comparison *comparison, const kp_change *change);

/* How many changes of a status a report for people lists. */
size_t kp_shown_count(const kp_comparison *comparison, kp_status status);

#endif
