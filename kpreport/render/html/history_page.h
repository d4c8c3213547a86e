/* The dashboard of `kpreport history --format html`. */
#ifndef KP_HTML_HISTORY_PAGE_H
#define KP_HTML_HISTORY_PAGE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

/* `json` is the output of `history --format json`. False if a write failed. */
bool kp_html_history(FILE *out, const char *json, size_t length);

#endif
