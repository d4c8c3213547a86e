#include "libkpmpi/record/label_filter.h"

#include <regex.h>
#include <stdlib.h>

#include "formats/model/demangle.h"
#include "libkpmpi/base/say.h"

static regex_t filter;
static bool active;

bool kp_filter_start(const char *pattern) {
  if (pattern[0]) {
    int error = regcomp(&filter, pattern, REG_EXTENDED | REG_NOSUB);
    active = error == 0;
    if (error) {
      char reason[128];
      regerror(error, &filter, reason, sizeof reason);
      kp_say_once("KPMPI_FILTER=%s is not a regular expression (%s); recording everything", pattern,
                  reason);
    }
  }
  return active;
}

bool kp_filter_matches(kp_kind kind, const char *label) {
  if (!active || regexec(&filter, label, 0, NULL, 0) == 0) {
    return true;
  }
  char *name = kp_kind_is_kernel(kind) || kind == KP_KIND_DEVICE ? kp_demangle_label(label) : NULL;
  bool matches = name && regexec(&filter, name, 0, NULL, 0) == 0;
  free(name);
  return matches;
}
