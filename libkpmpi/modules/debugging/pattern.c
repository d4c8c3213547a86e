#include "libkpmpi/modules/debugging/pattern.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static const kp_element_type types[] = {
    {"f64", 'f', 8}, {"f32", 'f', 4}, {"i64", 'i', 8}, {"i32", 'i', 4}, {"u8", 'u', 1}};

/* Labels often hold colons, so only an ending such as ":f32" is taken for a type. */
static char *find_type_suffix(char *text) {
  char *colon = strrchr(text, ':');
  if (!colon || (colon > text && colon[-1] == ':') || !colon[1] ||
      !strchr("fiu", tolower((unsigned char)colon[1]))) {
    return NULL;
  }
  size_t digits = strspn(colon + 2, "0123456789");
  return digits > 0 && !colon[2 + digits] ? colon : NULL;
}

static const kp_element_type *type_named(const char *name) {
  for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
    if (strcasecmp(types[i].name, name) == 0) {
      return &types[i];
    }
  }
  return NULL;
}

static bool compile(kp_view_pattern *pattern, char *text, kp_error *error) {
  const kp_element_type *type = &types[0];
  char *suffix = find_type_suffix(text);
  if (suffix) {
    *suffix = '\0';
    type = type_named(suffix + 1);
  }
  if (!type) {
    return KP_FAIL(error, "the type %s is not known", suffix + 1);
  }
  int status = regcomp(&pattern->labels, text, REG_EXTENDED | REG_NOSUB);
  if (status != 0) {
    char reason[128];
    regerror(status, &pattern->labels, reason, sizeof reason);
    return KP_FAIL(error, "it is not a regular expression (%s)", reason);
  }
  pattern->type = type;
  return true;
}

bool kp_view_pattern_compile(kp_view_pattern *pattern, const char *text, size_t length,
                             kp_error *error) {
  char *copy = strndup(text, length);
  if (!copy) {
    return KP_FAIL(error, "out of memory");
  }
  bool compiled = compile(pattern, copy, error);
  free(copy);
  return compiled;
}

bool kp_view_pattern_matches(const kp_view_pattern *pattern, const char *label) {
  return pattern->type && regexec(&pattern->labels, label, 0, NULL, 0) == 0;
}
