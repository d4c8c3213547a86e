/* Builds text in a fixed buffer where snprintf is not allowed: in a signal handler. What does not
 * fit is dropped. */
#ifndef KP_PHRASE_H
#define KP_PHRASE_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct {
  char *text;
  size_t size;
  size_t length;
} kp_phrase;

static inline kp_phrase kp_phrase_in(char *buffer, size_t size) {
  buffer[0] = '\0';
  return (kp_phrase){buffer, size, 0};
}

static inline void kp_phrase_bytes(kp_phrase *line, const char *text, size_t length) {
  size_t room = line->size - 1 - line->length;
  length = length < room ? length : room;
  memcpy(line->text + line->length, text, length);
  line->length += length;
  line->text[line->length] = '\0';
}

static inline void kp_phrase_add(kp_phrase *line, const char *text) {
  kp_phrase_bytes(line, text, strlen(text));
}

static inline void kp_phrase_number(kp_phrase *line, uint64_t number, unsigned base) {
  char digits[24];
  size_t start = sizeof digits;
  do {
    digits[--start] = "0123456789abcdef"[number % base];
    number /= base;
  } while (number);
  kp_phrase_bytes(line, digits + start, sizeof digits - start);
}

#endif
