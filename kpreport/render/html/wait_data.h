/* The part of the report page's data that says how well the ranks work together. See data.h. */
#ifndef KP_HTML_WAIT_DATA_H
#define KP_HTML_WAIT_DATA_H

#include "kpreport/render/html/data.h"

/* Adds "factors", "causes", "peers" and "messageSizes" to the open object. */
void kp_write_wait_data(kp_json *json, const kp_page_content *page);

#endif
