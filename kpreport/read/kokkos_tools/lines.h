/* Reading the lines of a log. A kp_span is used for any piece of text here. */
#ifndef KP_LINES_H
#define KP_LINES_H

#include "kpreport/base/json_span.h"

/* Where `wanted` first stands in the text, or NULL. */
const char *kp_span_find(kp_span text, const char *wanted);

/* How often `wanted` stands in the text. */
size_t kp_span_count(kp_span text, const char *wanted);

/* Where the line of the text that holds `at` begins, or NULL for NULL; and where it ends. */
const char *kp_line_begin(kp_span text, const char *at);
const char *kp_line_end(kp_span text, const char *at);

/* The first line of *text, without the blanks at its end, and moves *text past it. A carriage
 * return ends a line too. NULL at the end of the text. The caller frees the line. */
char *kp_take_line(kp_span *text);

/* The place in the line just past `wanted`, or NULL. */
char *kp_line_after(char *line, const char *wanted);

/* If a number that is followed by `unit` stands at *at, reads it and moves *at past the unit. The
 * decimal mark is a point, whatever the locale. */
bool kp_take_number(char **at, const char *unit, double *number);

/* The number between a colon and `unit` in the first line with that title; NAN if there is none. */
double kp_titled_figure(kp_span text, const char *title, const char *unit);

#endif
