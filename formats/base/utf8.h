/* UTF-8 checks and repair. Nothing here allocates, and all of it is async-signal-safe. */
#ifndef KP_UTF8_H
#define KP_UTF8_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Reads the character at `text` into *code and returns its bytes, or 0 if it is invalid or NUL. */
size_t kp_utf8_decode(const char *text, size_t length, uint32_t *code);

/* C0 and C1 controls, and the marks that reorder or break a line of text. */
static inline bool kp_utf8_is_control(uint32_t code) {
  return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

/* Whether all `length` bytes are UTF-8, with no NUL among them. */
bool kp_utf8_valid(const char *text, size_t length);

/* The longest length up to `limit` that does not split a character. */
size_t kp_utf8_cut(const char *text, size_t length, size_t limit);

/* Copies as much as fits in `size` bytes with its NUL, writing \xNN for each invalid byte, and for
 * control characters too if asked. Returns the length written. 4 * length + 1 always fits. */
size_t kp_utf8_escape(char *out, size_t size, const char *text, size_t length, bool controls);

#endif
