#include "kpreport/render/compare/unique_names.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "formats/model/label.h"
#include "formats/model/tree.h"
#include "kpreport/base/memory.h"

enum { MOST_TEXT = KP_MAX_NAME - 128 };

static const char *take_name(kp_unique_names *names, const char *text, size_t length,
                             const char *suffix) {
  char name[KP_MAX_NAME];
  char hash[16] = "";
  if (length > MOST_TEXT) {
    snprintf(hash, sizeof hash, "%08lx...", crc32_z(0, (const Bytef *)text, length));
    for (text += length - MOST_TEXT; (*text & 0xc0) == 0x80;) {
      text++;
    }
  }
  size_t stem = (size_t)snprintf(name, sizeof name, "%s%s%.80s", hash, text, suffix);
  for (unsigned copy = 2;
       kp_strings_find(&names->given, kp_string_key(name, strlen(name))) != KP_NONE; copy++) {
    snprintf(name + stem, sizeof name - stem, " #%u", copy);
  }
  uint32_t id = kp_strings_intern(&names->given, kp_string_key(name, strlen(name)));
  kp_check_memory(id != KP_NONE);
  return names->given.items[id].text;
}

const char *kp_name_node(kp_unique_names *names, const kp_profile *profile, uint32_t node,
                         const char *suffix) {
  char *whole = NULL;
  size_t length = 0;
  uint32_t path[KP_MAX_PATH];
  uint32_t depth = kp_node_path(profile, node, path);
  FILE *out = kp_allocated(open_memstream(&whole, &length));
  fputs(node == KP_ROOT ? "whole run" : "", out);
  for (uint32_t i = 0; i < depth; i++) {
    const char *label = kp_node_label(profile, path[i]);
    kp_kind kind = kp_node_kind(profile, path[i]);
    fputs(i ? "/" : "", out);
    kp_text_print(out, label, strlen(label));
    if (kind != KP_KIND_ROOT && (kind != KP_KIND_REGION || i + 1 == depth)) {
      fprintf(out, " [%s]", kp_kind_name(kind));
    }
  }
  kp_check_memory(fclose(out) == 0);
  const char *name = take_name(names, whole, length, suffix);
  free(whole);
  return name;
}
