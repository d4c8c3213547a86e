/* Streams strict JSON, the same bytes in every locale. Any text stays text: invalid UTF-8 is
 * written as \xNN, and control characters, "</" and "<!" are escaped, so the output is safe on a
 * terminal and inside a <script>. Failed writes show in the stream's error flag. */
#ifndef KP_JSON_WRITER_H
#define KP_JSON_WRITER_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

typedef struct {
  FILE *out;
  int line_depth; /* members of containers nested up to this deep each get a line */
  int depth;
  bool has_members;
} kp_json;

/* In each, `key` is the member's name, or NULL inside an array and at the top. */
void kp_json_object(kp_json *json, const char *key);
void kp_json_array(kp_json *json, const char *key);
void kp_json_end_object(kp_json *json);
void kp_json_end_array(kp_json *json);
void kp_json_string(kp_json *json, const char *key, const char *text); /* NULL is null */
void kp_json_integer(kp_json *json, const char *key, uint64_t value);
void kp_json_bool(kp_json *json, const char *key, bool value);
void kp_json_null(kp_json *json, const char *key);

/* `value` / 10^scale, to 15 significant digits; null if it is not finite. */
void kp_json_scaled(kp_json *json, const char *key, double value, int scale);

static inline void kp_json_number(kp_json *json, const char *key, double value) {
  kp_json_scaled(json, key, value, 0);
}

static inline void kp_json_seconds(kp_json *json, const char *key, double nanoseconds) {
  kp_json_scaled(json, key, nanoseconds, 9);
}

#endif
