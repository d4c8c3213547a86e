/* Lines of text that need no allocation, and the lists of numbers such as "0-3,8" in them. */
#ifndef KP_LINE_H
#define KP_LINE_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
  char text[2048];
} kp_line;

/* Adds to the line as much as fits. */
void kp_line_add(kp_line *line, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* "0-2,4-63" for rising numbers. If it takes more than `width` columns it ends in ",...". */
kp_line kp_rank_list(const uint32_t *ranks, size_t count, size_t width);

#endif
