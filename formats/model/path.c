#include "formats/model/path.h"

#include <stdbool.h>
#include <string.h>

static bool needs_quotes(const char *label, size_t length) {
  return length > 0 && (label[0] == '"' || memchr(label, '/', length));
}

char *kp_path_put_label(char *out, const char *label) {
  if (!needs_quotes(label, strlen(label))) {
    return stpcpy(out, label);
  }
  *out++ = '"';
  for (; *label; label++) {
    if (*label == '"') {
      *out++ = '"';
    }
    *out++ = *label;
  }
  return stpcpy(out, "\"");
}

/* The length of the quoted label that `path` starts with, or 0. Quotes that the label does not need
 * are part of it, so a typed "x" still means the label with those quotes. */
static size_t quoted_length(const char *path) {
  if (path[0] != '"') {
    return 0;
  }
  const char *closing = strchr(path + 1, '"');
  while (closing && closing[1] == '"') {
    closing = strchr(closing + 2, '"');
  }
  if (!closing || (closing[1] != '/' && closing[1] != '\0')) {
    return 0;
  }
  size_t inside = (size_t)(closing - path) - 1;
  return needs_quotes(path + 1, inside) ? inside + 2 : 0;
}

size_t kp_path_label_length(const char *path) {
  size_t quoted = quoted_length(path);
  return quoted ? quoted : strcspn(path, "/");
}

char *kp_path_take_label(const char **path) {
  size_t length = kp_path_label_length(*path);
  char *label = strndup(*path, length);
  if (label && quoted_length(label)) {
    char *out = label;
    for (size_t at = 1; at < length - 1; at += label[at] == '"' ? 2 : 1) {
      *out++ = label[at];
    }
    *out = '\0';
  }
  *path += length;
  if (**path == '/') {
    ++*path;
  }
  return label;
}
