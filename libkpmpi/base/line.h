/* Builds text in a fixed buffer where snprintf is not allowed: in a signal handler. What does not
 * fit is dropped. */
#ifndef KP_LINE_H
#define KP_LINE_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct {
  char *text;
  size_t size;
  size_t length;
} kp_line;

static inline kp_line kp_line_in(char *buffer, size_t size) {
  buffer[0] = '\0';
  return (kp_line){buffer, size, 0};
}

static inline void kp_line_bytes(kp_line *line, const char *text, size_t length) {
  size_t room = line->size - 1 - line->length;
  length = length < room ? length : room;
  memcpy(line->text + line->length, text, length);
  line->length += length;
  line->text[line->length] = '\0';
}

static inline void kp_line_add(kp_line *line, const char *text) {
  kp_line_bytes(line, text, strlen(text));
}

static inline void kp_line_number(kp_line *line, uint64_t number, unsigned base) {
  char digits[24];
  size_t start = sizeof digits;
  do {
    digits[--start] = "0123456789abcdef"[number % base];
    number /= base;
  } while (number);
  kp_line_bytes(line, digits + start, sizeof digits - start);
}

#endif
