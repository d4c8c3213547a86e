/* The parts of the report page's data, which assets/report/ reads. It is private to the page, and
 * changes with it. Times are nanoseconds and sizes bytes; a figure is a mean over ranks unless its
 * name says otherwise. Each adds members to the open object, and is false when out of memory. */
#ifndef KP_HTML_DATA_H
#define KP_HTML_DATA_H

#include "kpreport/render/html/records.h"
#include "kpreport/render/html/report.h"

bool kp_write_run_data(kp_json *json, const kp_html_report *report);
bool kp_write_tree_data(kp_json *json, const kp_html_report *report);
bool kp_write_rank_data(kp_json *json, const kp_html_report *report);
bool kp_write_memory_data(kp_json *json, const kp_html_report *report);
void kp_write_base_data(kp_json *json, const kp_html_report *report);

/* The members that say which run a profile is. */
void kp_write_identity(kp_json *json, const kp_profile *profile);

#endif
