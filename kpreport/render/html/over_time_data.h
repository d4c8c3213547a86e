/* The part of the report page's data that assets/report/over_time.js and events.js read. */
#ifndef KP_HTML_OVER_TIME_DATA_H
#define KP_HTML_OVER_TIME_DATA_H

#include "formats/base/json_writer.h"
#include "kpreport/query/over_time/over_time.h"
#include "kpreport/query/page/content.h"

/* Adds its members to the open object. `run` is that of the page's profile. */
void kp_write_over_time_data(kp_json *json, const kp_page_content *page, const kp_over_time *run);

#endif
