#include "kpreport/sites/sites.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct kp_sites {
  const kp_profile *profile;
  kp_string_table texts;
};

kp_sites *kp_sites_open(const kp_profile *profile) {
  kp_sites *sites = calloc(1, sizeof *sites);
  if (sites) {
    sites->profile = profile;
  }
  return sites;
}

void kp_sites_close(kp_sites *sites) {
  if (sites) {
    kp_strings_free(&sites->texts);
    free(sites);
  }
}

static const char *keep(kp_sites *sites, const char *text, size_t length) {
  uint32_t id = kp_strings_intern(&sites->texts, kp_string_key(text, length));
  return id == KP_NONE ? NULL : sites->texts.items[id].text;
}

bool kp_sites_resolve(kp_sites *sites, const char *backtrace, kp_site *site) {
  *site = (kp_site){0};
  if (!sites || !backtrace[0]) {
    return false;
  }
  if (backtrace[0] != '=') {
    site->function = keep(sites, backtrace, strcspn(backtrace, ", "));
    return site->function != NULL;
  }
  const char *function = strchr(backtrace, '\n');
  const char *file = function ? strchr(++function, '\n') : NULL;
  if (!file) {
    return false;
  }
  site->function = keep(sites, function, (size_t)(file++ - function));
  site->file = *file ? keep(sites, file, strlen(file)) : NULL;
  site->line = (uint32_t)strtoul(backtrace + 1, NULL, 10);
  return site->function != NULL;
}

char *kp_site_to_text(const kp_site *site) {
  const char *function = site->function ? site->function : "";
  char *text = NULL;
  int length = asprintf(&text, "=%" PRIu32 "\n%.*s\n%s", site->line, (int)strcspn(function, "\n"),
                        function, site->file ? site->file : "");
  return length < 0 ? NULL : text;
}
