#include "formats/base/json_writer.h"

#include <math.h>
#include <string.h>

#include "formats/base/utf8.h"

static void put_char(kp_json *json, char c) { putc_unlocked(c, json->out); }

/* Most pieces are a few bytes, for which a call of fwrite costs more than the copy. */
static void put(kp_json *json, const char *text, size_t length) {
  FILE *out = json->out;
  for (size_t i = 0; i < length; i++) {
    putc_unlocked(text[i], out);
  }
}

static void put_text(kp_json *json, const char *text) {
  put_char(json, '"');
  for (FILE *out = json->out; (*text >= 'a' && *text <= 'z') || *text == '_'; text++) {
    putc_unlocked(*text, out);
  }
  size_t length = *text ? strlen(text) : 0;
  size_t plain = 0;
  for (size_t at = 0; at < length;) {
    uint32_t code = (unsigned char)text[at];
    size_t size = code < 0x80 ? 1 : kp_utf8_decode(text + at, length - at, &code);
    /* "<" is harmless unless it opens an end tag or a comment, and C++ names are full of it. */
    bool markup = code == '<' && (text[at + 1] == '/' || text[at + 1] == '!');
    if (size && code != '"' && code != '\\' && !markup && !kp_utf8_is_control(code)) {
      at += size;
      continue;
    }
    put(json, text + plain, at - plain);
    if (size == 0) {
      fprintf(json->out, "\\\\x%02x", (unsigned char)text[at]);
    } else if (code == '"' || code == '\\') {
      fprintf(json->out, "\\%c", (char)code);
    } else {
      fprintf(json->out, "\\u%04x", code);
    }
    plain = at += size ? size : 1;
  }
  put(json, text + plain, length - plain);
  put_char(json, '"');
}

static void new_line(kp_json *json, int depth) {
  put_char(json, '\n');
  for (int i = 0; i < depth; i++) {
    put_char(json, ' ');
  }
}

static void begin_member(kp_json *json, const char *key) {
  bool own_line = json->depth > 0 && json->depth <= json->line_depth;
  if (json->has_members && json->depth > 0) {
    put_char(json, ',');
  }
  if (own_line) {
    new_line(json, json->depth);
  }
  if (key) {
    put_text(json, key);
    put(json, ": ", own_line ? 2 : 1);
  }
  json->has_members = true;
}

static void open_container(kp_json *json, const char *key, char bracket) {
  begin_member(json, key);
  put_char(json, bracket);
  json->depth++;
  json->has_members = false;
}

static void close_container(kp_json *json, char bracket) {
  if (json->has_members && json->depth <= json->line_depth) {
    new_line(json, json->depth - 1);
  }
  put_char(json, bracket);
  json->has_members = true;
  if (--json->depth == 0) {
    put_char(json, '\n');
  }
}

void kp_json_object(kp_json *json, const char *key) { open_container(json, key, '{'); }
void kp_json_array(kp_json *json, const char *key) { open_container(json, key, '['); }
void kp_json_end_object(kp_json *json) { close_container(json, '}'); }
void kp_json_end_array(kp_json *json) { close_container(json, ']'); }

static void put_word(kp_json *json, const char *key, const char *word) {
  begin_member(json, key);
  put(json, word, strlen(word));
}

void kp_json_null(kp_json *json, const char *key) { put_word(json, key, "null"); }

void kp_json_bool(kp_json *json, const char *key, bool value) {
  put_word(json, key, value ? "true" : "false");
}

void kp_json_string(kp_json *json, const char *key, const char *text) {
  if (!text) {
    kp_json_null(json, key);
    return;
  }
  begin_member(json, key);
  put_text(json, text);
}

/* digits / 10^decimals, without trailing zeros. */
static void put_decimal(kp_json *json, bool negative, uint64_t digits, int decimals) {
  char text[64];
  char *at = text + sizeof text;
  for (; decimals > 0 && digits % 10 == 0; decimals--) {
    digits /= 10;
  }
  do {
    *--at = (char)('0' + digits % 10);
    digits /= 10;
    if (--decimals == 0) {
      *--at = '.';
    }
  } while (digits || decimals >= 0);
  if (negative) {
    *--at = '-';
  }
  put(json, at, (size_t)(text + sizeof text - at));
}

void kp_json_integer(kp_json *json, const char *key, uint64_t value) {
  begin_member(json, key);
  put_decimal(json, false, value, 0);
}

void kp_json_scaled(kp_json *json, const char *key, double value, int scale) {
  if (!isfinite(value)) {
    kp_json_null(json, key);
    return;
  }
  begin_member(json, key);
  double size = fabs(value);
  if (size >= 1e19) {
    fprintf(json->out, "%.0f", value / pow(10, scale));
    return;
  }
  double power = 1;
  for (; size != floor(size) && size * power < 1e14 && power < 1e22; scale++) {
    power *= 10;
  }
  uint64_t digits = (uint64_t)round(size * power);
  put_decimal(json, value < 0 && digits, digits, scale);
}
