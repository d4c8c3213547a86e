/* The HTML pages. Each is one of assets/, embedded at build time, with its data as JSON inside.
 * Failed writes show in the stream's error flag. */
#ifndef KP_HTML_PAGE_H
#define KP_HTML_PAGE_H

#include <stdio.h>

#include "kpreport/query/over_time/over_time.h"
#include "kpreport/query/page/content.h"
#include "kpreport/render/history/report.h"
#include "kpreport/render/scaling/report.h"

/* The page of `kpreport html`. */
void kp_html_report(FILE *out, const kp_page_content *page, const kp_over_time *over_time);

/* The dashboard of `kpreport history`. Its data is what `--format json` writes. */
void kp_html_history(FILE *out, const kp_history *runs);

/* The page of `kpreport scaling`, likewise. */
void kp_html_scaling(FILE *out, const kp_scaling *study);

#endif
