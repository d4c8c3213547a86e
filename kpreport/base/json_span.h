/* Finds the members and elements of JSON text without building them, so that cJSON can parse a
 * large file a piece at a time. Parsed whole, a report takes about eight times its size. Spans
 * borrow the text. */
#ifndef KP_JSON_SPAN_H
#define KP_JSON_SPAN_H

#include <cjson/cJSON.h>

#include "formats/base/error.h"

/* The most values that are parsed at once. cJSON takes over 100 bytes for each. */
enum { KP_MAX_JSON_VALUES = 1500000 };

typedef struct {
  const char *text; /* the start of the whole text, for line numbers */
  const char *begin;
  const char *end;
} kp_span;

/* All of the text but the blanks around it. */
kp_span kp_span_of(const void *text, size_t size);

static inline bool kp_span_starts(kp_span span, char first) {
  return span.begin < span.end && *span.begin == first;
}

/* Walks an object or an array. */
typedef struct {
  kp_span rest;
  kp_span key; /* with its quotes */
  kp_span value;
  size_t count; /* of the items passed, this one included */
  char closer;
  bool failed;
} kp_span_walk;

/* A span that is neither, such as null, has no items. */
kp_span_walk kp_span_enter(kp_span container);

/* The same where only an array, null or an empty span will do. Any other fails with an error. */
kp_span_walk kp_span_enter_list(kp_span array, kp_error *error);

/* False at the end, or with `failed` and an error where the syntax is bad. */
bool kp_span_next(kp_span_walk *walk, kp_error *error);

/* Whether the member that the walk has reached has that key. */
bool kp_span_key_is(const kp_span_walk *walk, const char *key);

/* The caller frees it with cJSON_Delete. NULL with an error that gives the line. */
cJSON *kp_span_parse(kp_span span, kp_error *error);

/* Parses an object but for the members in `keys`, which ends with NULL. Their text goes to `parts`,
 * empty for one that is absent. */
cJSON *kp_span_split(kp_span object, const char *const *keys, kp_span *parts, kp_error *error);

/* Parses an array's elements one at a time, until `visit` returns false with an error, which is
 * then given the element's line. An empty span or null has no elements. */
bool kp_span_each(kp_span array, bool (*visit)(const cJSON *item, void *context), void *context,
                  kp_error *error);

/* Puts the span's line in front of the error. Returns false. */
bool kp_span_blame(kp_span span, kp_error *error);

/* The number of the line in which the span begins, from 1. */
size_t kp_span_line(kp_span span);

#endif
