#include "kpreport/query/sites/sites.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "formats/base/hash.h"
#include "formats/model/cell.h"
#include "formats/model/demangle.h"
#include "kpreport/base/memory.h"
#include "kpreport/query/sites/binary.h"
#include "kpreport/query/sites/foreign.h"

typedef struct {
  const char *path;
  const char *build_id;
  kp_binary *binary;
  bool foreign;
  bool opened;
} module;

typedef enum { FOREIGN, NAMELESS, NAMED } verdict;

/* What one return address stands for. */
typedef struct {
  const module *owner;
  uint64_t offset;
  verdict verdict;
  kp_site site;
} place;

struct kp_sites {
  kp_string_table names; /* of modules */
  module *modules;       /* by id of the name */
  place *places;         /* by id in the index */
  kp_index index;
  kp_string_table texts;
};

kp_sites *kp_sites_open(const kp_profile *profile) {
  uint32_t count = kp_row_count(profile, KP_TABLE_MODULES);
  kp_sites *sites = kp_xcalloc(1, sizeof *sites);
  sites->modules = kp_xcalloc(count, sizeof(module));
  for (uint32_t row = 0; row < count; row++) {
    kp_key key = kp_row_key(profile, KP_TABLE_MODULES, row);
    const char *path = kp_text(profile, key.label);
    uint32_t id = kp_strings_intern(&sites->names, profile->strings.items[key.tag]);
    kp_check_memory(id != KP_NONE);
    /* Ranks may have one build in different folders; the choice must not depend on row order. */
    if (!sites->modules[id].path || strcmp(path, sites->modules[id].path) < 0) {
      sites->modules[id] = (module){.path = path,
                                    .build_id = kp_get_text(profile, KP_MODULE_BUILD_ID, row),
                                    .foreign = kp_foreign_binary(path)};
    }
  }
  return sites;
}

void kp_sites_close(kp_sites *sites) {
  if (!sites) {
    return;
  }
  for (uint32_t id = 0; id < sites->names.count; id++) {
    kp_binary_close(sites->modules[id].binary);
  }
  kp_strings_free(&sites->names);
  kp_strings_free(&sites->texts);
  kp_index_free(&sites->index);
  free(sites->places);
  free(sites->modules);
  free(sites);
}

static const char *keep(kp_sites *sites, const char *text, size_t length) {
  uint32_t id = kp_strings_intern(&sites->texts, kp_string_key(text, length));
  kp_check_memory(id != KP_NONE);
  return sites->texts.items[id].text;
}

typedef struct {
  kp_sites *sites;
  place *result;
} search;

static bool take_if_own(const kp_frame *frame, void *context) {
  const search *at = context;
  if (kp_foreign_function(frame->function, frame->file)) {
    return false;
  }
  char *readable = kp_demangle_symbol(frame->function);
  const char *function = readable ? readable : frame->function;
  kp_site *site = &at->result->site;
  site->function = keep(at->sites, function, strlen(function));
  if (frame->file && frame->line > 0) {
    site->file = keep(at->sites, frame->file, strlen(frame->file));
    site->line = frame->line;
  }
  at->result->verdict = NAMED;
  free(readable);
  return true;
}

static place examine(kp_sites *sites, module *owner, uint64_t offset) {
  place result = {owner, offset, FOREIGN, {0}};
  if (!owner->opened) {
    owner->binary = kp_binary_open(owner->path, owner->build_id);
    owner->opened = true;
  }
  /* The call lies before the address that it returns to. */
  if (!owner->binary ||
      !kp_binary_frames(owner->binary, offset - 1, take_if_own, &(search){sites, &result})) {
    char text[320];
    snprintf(text, sizeof text, "%.255s+0x%" PRIx64, basename(owner->path), offset);
    result.site.function = keep(sites, text, strlen(text));
    result.verdict = NAMELESS;
  }
  return result;
}

static place place_at(kp_sites *sites, module *owner, uint64_t offset) {
  if (owner->foreign) {
    return (place){.verdict = FOREIGN};
  }
  const place *known = sites->places;
  uint32_t hash = (uint32_t)kp_hash_mix(offset, (uint64_t)(owner - sites->modules));
  for (uint32_t probe = hash, id; (id = kp_index_next(&sites->index, hash, &probe)) != KP_NONE;) {
    if (known[id].owner == owner && known[id].offset == offset) {
      return known[id];
    }
  }
  uint32_t id = sites->index.count;
  sites->places = kp_xgrow(sites->places, id, sizeof(place));
  sites->places[id] = examine(sites, owner, offset);
  kp_check_memory(kp_index_insert(&sites->index, hash, id));
  return sites->places[id];
}

/* Resolves "NAME+OFFSET,OFFSET NAME+OFFSET". In a stripped binary a frame without a name may be
 * Kokkos's, so a named caller in the same binary is preferred to it. */
static void resolve_backtrace(kp_sites *sites, const char *text, kp_site *site) {
  while (!site->function) {
    size_t length = strcspn(text, "+");
    uint32_t id = kp_strings_find(&sites->names, kp_string_key(text, length));
    if (id == KP_NONE || !text[length]) {
      return;
    }
    text += length;
    do {
      char *end = NULL;
      place frame = place_at(sites, &sites->modules[id], strtoull(text + 1, &end, 16));
      if (frame.verdict == NAMED) {
        *site = frame.site;
        return;
      }
      *site = site->function ? *site : frame.site;
      text = end;
    } while (*text == ',');
    text += *text == ' ';
  }
}

/* Reads "=LINE\nFUNCTION\nFILE". */
static void read_resolved(kp_sites *sites, const char *text, kp_site *site) {
  const char *function = strchr(text, '\n');
  const char *file = function ? strchr(++function, '\n') : NULL;
  if (file) {
    site->function = keep(sites, function, (size_t)(file++ - function));
    site->file = *file ? keep(sites, file, strlen(file)) : NULL;
    site->line = (uint32_t)strtoul(text + 1, NULL, 10);
  }
}

bool kp_sites_resolve(kp_sites *sites, const char *backtrace, kp_site *site) {
  *site = (kp_site){0};
  if (sites && backtrace[0] == '=') {
    read_resolved(sites, backtrace, site);
  } else if (sites && backtrace[0]) {
    resolve_backtrace(sites, backtrace, site);
  }
  return site->function != NULL;
}

void kp_json_site(kp_json *json, kp_sites *sites, const char *backtrace) {
  kp_site site;
  if (kp_sites_resolve(sites, backtrace, &site)) {
    kp_json_object(json, "site");
    kp_json_string(json, "function", site.function);
    kp_json_string(json, "file", site.file);
    kp_json_number(json, "line", site.line ? (double)site.line : NAN);
    kp_json_end_object(json);
  }
}
