/* REGEX[:TYPE], the part of CHECK and DUMP that picks Views. Kokkos's hooks carry no element type,
 * so the user names it. */
#ifndef KP_VIEW_PATTERN_H
#define KP_VIEW_PATTERN_H

#include <regex.h>
#include <stdbool.h>
#include <stddef.h>

#include "formats/base/error.h"

typedef struct {
  const char *name; /* such as "f64" */
  char kind;        /* NumPy's letter: 'f', 'i' or 'u' */
  unsigned size;    /* in bytes */
} kp_element_type;

typedef struct {
  regex_t labels;
  const kp_element_type *type; /* NULL while the pattern is not in use */
} kp_view_pattern;

/* Compiles the first `length` bytes of `text`, for as long as the process lasts. The type is f64
 * unless the text names one. On failure it says why in `error`, and the pattern matches nothing. */
bool kp_view_pattern_compile(kp_view_pattern *pattern, const char *text, size_t length,
                             kp_error *error);

/* Whether the pattern is in use, and matches any part of the label. */
bool kp_view_pattern_matches(const kp_view_pattern *pattern, const char *label);

#endif
