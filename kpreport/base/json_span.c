#include "kpreport/base/json_span.h"

#include <errno.h>
#include <string.h>

#include "kpreport/base/memory.h"

static bool is_blank(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }

static void skip_blanks(kp_span *span) {
  while (span->begin < span->end && is_blank(*span->begin)) {
    span->begin++;
  }
}

kp_span kp_span_of(const void *text, size_t size) {
  kp_span span = {text, text, size ? (const char *)text + size : text};
  skip_blanks(&span);
  /* Old Windows tools end a file with Ctrl-Z. */
  while (span.begin < span.end && (is_blank(span.end[-1]) || span.end[-1] == 0x1a)) {
    span.end--;
  }
  return span;
}

size_t kp_span_line(kp_span span) {
  size_t line = 1;
  for (const char *at = span.text;
       at < span.begin && (at = memchr(at, '\n', (size_t)(span.begin - at))); at++) {
    line++;
  }
  return line;
}

static bool bad_syntax(kp_span at, kp_error *error) {
  return KP_FAIL(error, "not valid JSON at line %zu", kp_span_line(at));
}

/* From an opening quote to just past the closing one; NULL if there is none. */
static const char *skip_string(const char *quote, const char *end) {
  for (const char *at = quote + 1; (at = memchr(at, '"', (size_t)(end - at))); at++) {
    const char *escapes = at;
    while (escapes[-1] == '\\') {
      escapes--;
    }
    if ((at - escapes) % 2 == 0) {
      return at + 1;
    }
  }
  return NULL;
}

/* To the comma, colon or bracket that follows a value; NULL if the text ends first. */
static const char *skip_value(const char *at, const char *end) {
  static const bool special[256] = {['"'] = true, ['{'] = true, ['}'] = true, ['['] = true,
                                    [']'] = true, [','] = true, [':'] = true};
  size_t depth = 0;
  while (at && at < end) {
    if (!special[(unsigned char)*at]) {
      at++;
    } else if (*at == '"') {
      at = skip_string(at, end);
    } else if (*at == '{' || *at == '[') {
      depth++;
      at++;
    } else if (depth == 0) {
      return at;
    } else {
      depth -= *at == '}' || *at == ']';
      at++;
    }
  }
  return NULL;
}

kp_span_walk kp_span_enter(kp_span container) {
  kp_span_walk walk = {.rest = container};
  if (kp_span_starts(container, '{') || kp_span_starts(container, '[')) {
    walk.closer = *walk.rest.begin++ == '{' ? '}' : ']';
  }
  return walk;
}

/* Moves past the separator, if that comes next. */
static bool take(kp_span *rest, char separator) {
  skip_blanks(rest);
  bool found = kp_span_starts(*rest, separator);
  rest->begin += found;
  return found;
}

static bool take_value(kp_span *rest, kp_span *value, kp_error *error) {
  skip_blanks(rest);
  const char *end = skip_value(rest->begin, rest->end);
  if (!end) {
    return KP_FAIL(error, "truncated: the JSON value that starts at line %zu does not end",
                   kp_span_line(*rest));
  }
  *value = (kp_span){rest->text, rest->begin, end};
  rest->begin = end;
  if (value->begin >= value->end) {
    return bad_syntax(*rest, error);
  }
  return true;
}

static bool take_item(kp_span_walk *walk, kp_error *error) {
  if (walk->count++ > 0 && !take(&walk->rest, ',')) {
    return bad_syntax(walk->rest, error);
  }
  if (walk->closer == '}') {
    if (!take_value(&walk->rest, &walk->key, error)) {
      return false;
    }
    if (!kp_span_starts(walk->key, '"') || !take(&walk->rest, ':')) {
      return bad_syntax(walk->key, error);
    }
  }
  return take_value(&walk->rest, &walk->value, error);
}

bool kp_span_next(kp_span_walk *walk, kp_error *error) {
  if (!walk->closer || walk->failed) {
    return false;
  }
  if (take(&walk->rest, walk->closer)) {
    walk->closer = 0;
    skip_blanks(&walk->rest);
    if (walk->rest.begin < walk->rest.end) {
      walk->failed = true;
      bad_syntax(walk->rest, error);
    }
    return false;
  }
  walk->failed = !take_item(walk, error);
  return !walk->failed;
}

bool kp_span_key_is(const kp_span_walk *walk, const char *key) {
  size_t length = strlen(key);
  return (size_t)(walk->key.end - walk->key.begin) >= length + 2 &&
         memcmp(walk->key.begin + 1, key, length) == 0 && walk->key.begin[length + 1] == '"';
}

/* Adds at least the span's number of values to *values. */
static bool count_values(kp_span span, size_t *values, kp_error *error) {
  ++*values;
  for (const char *at = span.begin; at && at < span.end && *values <= KP_MAX_JSON_VALUES;) {
    *values += *at == ',' || *at == '[' || *at == '{';
    at = *at == '"' ? skip_string(at, span.end) : at + 1;
  }
  if (*values > KP_MAX_JSON_VALUES) {
    return KP_FAIL(error, "the JSON value at line %zu passes the limit of %d values",
                   kp_span_line(span), KP_MAX_JSON_VALUES);
  }
  return true;
}

cJSON *kp_span_parse(kp_span span, kp_error *error) {
  size_t values = 0;
  size_t size = (size_t)(span.end - span.begin);
  if (size >= KP_MAX_JSON_VALUES && !count_values(span, &values, error)) {
    return NULL;
  }
  errno = 0;
  cJSON *value = size ? cJSON_ParseWithLengthOpts(span.begin, size, &span.begin, false) : NULL;
  kp_check_memory(value || errno != ENOMEM);
  skip_blanks(&span);
  if (!value || span.begin < span.end) {
    bad_syntax(span, error);
    cJSON_Delete(value);
    return NULL;
  }
  return value;
}

static bool add_member(cJSON *object, const kp_span_walk *walk, kp_error *error) {
  cJSON *key = kp_span_parse(walk->key, error);
  cJSON *value = key ? kp_span_parse(walk->value, error) : NULL;
  if (value) {
    kp_check_memory(cJSON_AddItemToObject(object, key->valuestring, value));
  }
  cJSON_Delete(key);
  return value != NULL;
}

cJSON *kp_span_split(kp_span object, const char *const *keys, kp_span *parts, kp_error *error) {
  for (size_t i = 0; keys[i]; i++) {
    parts[i] = (kp_span){object.text, object.begin, object.begin};
  }
  if (!kp_span_starts(object, '{')) {
    kp_error_set(error, "line %zu: an object is expected", kp_span_line(object));
    return NULL;
  }
  cJSON *rest = kp_allocated(cJSON_CreateObject());
  kp_span_walk walk = kp_span_enter(object);
  size_t values = 0;
  while (kp_span_next(&walk, error)) {
    size_t i = 0;
    while (keys[i] && !kp_span_key_is(&walk, keys[i])) {
      i++;
    }
    if (keys[i]) {
      parts[i] = walk.value;
    } else {
      walk.failed = !count_values(walk.value, &values, error) || !add_member(rest, &walk, error);
    }
  }
  if (walk.failed) {
    cJSON_Delete(rest);
    return NULL;
  }
  return rest;
}

bool kp_span_blame(kp_span span, kp_error *error) {
  return KP_FAIL(error, "line %zu: %s", kp_span_line(span), error->text);
}

kp_span_walk kp_span_enter_list(kp_span array, kp_error *error) {
  kp_span_walk walk = kp_span_enter(array);
  if (array.begin < array.end && *array.begin != '[' && *array.begin != 'n') {
    walk.failed = true;
    kp_error_set(error, "line %zu: a list is expected", kp_span_line(array));
  }
  return walk;
}

bool kp_span_each(kp_span array, bool (*visit)(const cJSON *item, void *context), void *context,
                  kp_error *error) {
  kp_span_walk walk = kp_span_enter_list(array, error);
  while (kp_span_next(&walk, error)) {
    cJSON *item = kp_span_parse(walk.value, error);
    walk.failed = !item || !visit(item, context);
    if (item && walk.failed) {
      kp_span_blame(walk.value, error);
    }
    cJSON_Delete(item);
  }
  return !walk.failed;
}
