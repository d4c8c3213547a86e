#include "libkpmpi/record/metadata.h"

#include <stdlib.h>
#include <string.h>

#include "formats/model/secrets.h"
#include "libkpmpi/record/facts.h"

void kp_metadata_store(const char *key, const char *value) {
  char *masked = strdup(value);
  if (masked) {
    kp_mask_metadata(key, masked);
    kp_fact_metadata(key, masked);
  }
  free(masked);
}

/* A comma starts a new pair only if a key follows it, so values may hold commas. */
static char *end_of_value(char *value) {
  char *comma = strchrnul(value, ',');
  while (*comma && comma[1] && comma[1 + strcspn(comma + 1, "=,")] != '=') {
    comma = strchrnul(comma + 1, ',');
  }
  return comma;
}

void kp_metadata_store_pairs(const char *pairs) {
  char *copy = strdup(pairs);
  for (char *rest = copy; rest && *rest;) {
    const char *key = strsep(&rest, "=");
    char *value = rest;
    rest = end_of_value(value);
    if (*rest) {
      *rest++ = '\0';
    }
    kp_metadata_store(key + strspn(key, " "), value);
  }
  free(copy);
}
