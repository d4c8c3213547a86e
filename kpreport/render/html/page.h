/* The pages of assets/, embedded at build time. A page is written in two halves, and the caller
 * writes its data, as JSON that is safe inside a <script>, between them. */
#ifndef KP_HTML_PAGE_H
#define KP_HTML_PAGE_H

#include <stdio.h>

typedef enum { KP_PAGE_REPORT, KP_PAGE_HISTORY } kp_page;

void kp_page_begin(FILE *out, kp_page page);
void kp_page_end(FILE *out, kp_page page);

#endif
