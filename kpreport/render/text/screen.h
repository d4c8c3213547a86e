/* Where a text report goes: how wide it may be, whether it takes colour, and paragraphs that fit.
 * Control characters are escaped, so text may quote labels as they are. */
#ifndef KP_SCREEN_H
#define KP_SCREEN_H

#include <stdbool.h>
#include <stdio.h>

typedef enum { KP_PLAIN, KP_BOLD, KP_DIM, KP_RED, KP_YELLOW, KP_GREEN, KP_CYAN } kp_style;

typedef struct {
  FILE *out;
  size_t width;    /* COLUMNS, else the terminal's; SIZE_MAX for a file or a pipe */
  bool color;      /* a terminal, and NO_COLOR is not set */
  bool unicode;    /* a terminal that shows UTF-8 */
  bool full_names; /* --full-names: labels stay whole, whatever the width */
} kp_screen;

/* Describes `out`, which stays the caller's. */
kp_screen kp_screen_of(FILE *out, bool full_names);

/* Part of a line. */
void kp_screen_write(const kp_screen *screen, kp_style style, const char *text, size_t length);

/* A whole line, wrapped at the screen's width. Its leading spaces indent what is wrapped too. */
void kp_screen_say(const kp_screen *screen, kp_style style, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* `lead`, padded to `indent` columns, and then the text, wrapped at that indent. */
void kp_screen_item(const kp_screen *screen, const char *lead, size_t indent, kp_style style,
                    const char *text);

/* An empty line, and a title. */
void kp_screen_heading(const kp_screen *screen, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
