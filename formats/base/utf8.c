#include "formats/base/utf8.h"

#include <string.h>

#include "formats/base/hash.h"

static bool is_continuation(char byte) { return ((unsigned char)byte & 0xc0) == 0x80; }

size_t kp_utf8_decode(const char *text, size_t length, uint32_t *code) {
  static const uint32_t smallest[] = {0, 1, 0x80, 0x800, 0x10000};
  if (length == 0) {
    return 0;
  }
  uint32_t lead = (unsigned char)text[0];
  size_t size = 1U + (lead >= 0xc0) + (lead >= 0xe0) + (lead >= 0xf0);
  if (is_continuation(text[0]) || size > length || lead > 0xf4) {
    return 0;
  }
  uint32_t value = size == 1 ? lead : lead & (0x7fU >> size);
  for (size_t i = 1; i < size; i++) {
    if (!is_continuation(text[i])) {
      return 0;
    }
    value = value << 6 | ((unsigned char)text[i] & 0x3fU);
  }
  *code = value;
  bool is_surrogate = value >= 0xd800 && value <= 0xdfff;
  return value < smallest[size] || value > 0x10ffff || is_surrogate ? 0 : size;
}

bool kp_utf8_valid(const char *text, size_t length) {
  size_t at = 0;
  while (at < length) {
    if (length - at >= 8) {
      uint64_t word = kp_load_word(text + at);
      if (!((word | (word - 0x0101010101010101U)) & 0x8080808080808080U)) {
        at += 8;
        continue;
      }
    }
    uint32_t code = 0;
    size_t size = kp_utf8_decode(text + at, length - at, &code);
    if (size == 0) {
      return false;
    }
    at += size;
  }
  return true;
}

size_t kp_utf8_cut(const char *text, size_t length, size_t limit) {
  if (length <= limit) {
    return length;
  }
  size_t cut = limit;
  while (cut > 0 && limit - cut < 3 && is_continuation(text[cut])) {
    cut--;
  }
  return is_continuation(text[cut]) ? limit : cut;
}

size_t kp_utf8_escape(char *out, size_t size, const char *text, size_t length, bool controls) {
  static const char digits[] = "0123456789abcdef";
  size_t used = 0;
  for (size_t at = 0; at < length;) {
    uint32_t code = 0;
    size_t bytes = kp_utf8_decode(text + at, length - at, &code);
    bool escaped = bytes == 0 || (controls && kp_utf8_is_control(code));
    if (used + (escaped ? 4 : bytes) >= size) {
      break;
    }
    if (escaped) {
      unsigned char byte = (unsigned char)text[at++];
      out[used++] = '\\';
      out[used++] = 'x';
      out[used++] = digits[byte >> 4];
      out[used++] = digits[byte & 15];
    } else {
      memcpy(out + used, text + at, bytes);
      used += bytes;
      at += bytes;
    }
  }
  out[used] = '\0';
  return used;
}
