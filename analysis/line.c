#include "analysis/line.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

void kp_line_add(kp_line *line, const char *format, ...) {
  size_t used = strlen(line->text);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(line->text + used, sizeof line->text - used, format, arguments);
  va_end(arguments);
}

kp_line kp_rank_list(const uint32_t *ranks, size_t count, size_t width) {
  kp_line line = {""};
  width = MIN(width, sizeof line.text / 2);
  for (size_t first = 0, last = 0; first < count; first = ++last) {
    while (last + 1 < count && ranks[last + 1] == ranks[last] + 1) {
      last++;
    }
    size_t used = strlen(line.text);
    kp_line_add(&line, "%s%u", first ? "," : "", ranks[first]);
    if (last > first) {
      kp_line_add(&line, "-%u", ranks[last]);
    }
    if (first > 0 && strlen(line.text) > width) {
      line.text[used] = '\0';
      kp_line_add(&line, ",...");
      break;
    }
  }
  return line;
}
