/* The parts of the report page's data, which assets/report/ reads. It is private to the page, and
 * changes with it. Times are nanoseconds and sizes bytes; a figure is a mean over ranks unless its
 * name says otherwise. Each adds members to the open object. */
#ifndef KP_HTML_DATA_H
#define KP_HTML_DATA_H

#include "kpreport/query/page/content.h"
#include "kpreport/render/html/records.h"

void kp_write_run_data(kp_json *json, const kp_page_content *page);
void kp_write_tree_data(kp_json *json, const kp_page_content *page);
void kp_write_rank_data(kp_json *json, const kp_page_content *page);
void kp_write_memory_data(kp_json *json, const kp_page_content *page);

#endif
