#include "kpreport/read/kokkos_tools/lines.h"

#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kpreport/base/memory.h"

const char *kp_span_find(kp_span text, const char *wanted) {
  if (text.begin == text.end) {
    return NULL;
  }
  return memmem(text.begin, (size_t)(text.end - text.begin), wanted, strlen(wanted));
}

size_t kp_span_count(kp_span text, const char *wanted) {
  size_t count = 0;
  for (; (text.begin = kp_span_find(text, wanted)); text.begin += strlen(wanted)) {
    count++;
  }
  return count;
}

const char *kp_line_begin(kp_span text, const char *at) {
  while (at && at > text.begin && at[-1] != '\n' && at[-1] != '\r') {
    at--;
  }
  return at;
}

const char *kp_line_end(kp_span text, const char *at) {
  while (at < text.end && *at != '\n' && *at != '\r') {
    at++;
  }
  return at;
}

char *kp_take_line(kp_span *text) {
  if (text->begin == text->end) {
    return NULL;
  }
  const char *line = text->begin;
  const char *end = kp_line_end(*text, line);
  text->begin = end < text->end ? end + 1 : end;
  while (end > line && (end[-1] == ' ' || end[-1] == '\t')) {
    end--;
  }
  return kp_xstrndup(line, (size_t)(end - line));
}

char *kp_line_after(char *line, const char *wanted) {
  char *found = strstr(line, wanted);
  return found ? found + strlen(wanted) : NULL;
}

bool kp_take_number(char **at, const char *unit, double *number) {
  locale_t plain = kp_allocated(newlocale(LC_ALL_MASK, "C", (locale_t)0));
  char *end = NULL;
  double value = strtod_l(*at, &end, plain);
  freelocale(plain);
  if (end == *at || strncmp(end, unit, strlen(unit)) != 0) {
    return false;
  }
  *number = value;
  *at = end + strlen(unit);
  return true;
}

double kp_titled_figure(kp_span text, const char *title, const char *unit) {
  double figure = NAN;
  text.begin = kp_span_find(text, title);
  if (text.begin) {
    char *line = kp_take_line(&text);
    char *at = kp_line_after(line, ":");
    if (at) {
      kp_take_number(&at, unit, &figure);
    }
    free(line);
  }
  return figure;
}
