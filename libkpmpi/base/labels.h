/* The recorder's strings: append-only, so that a snapshot can read them without a lock, and with
 * the ids that the rank's file uses. They last as long as the process. */
#ifndef KP_LABELS_H
#define KP_LABELS_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "formats/base/utf8.h"
#include "formats/model/schema.h"

typedef struct {
  uint32_t id;
  uint32_t length;
  char text[];
} kp_label;

static inline bool kp_label_is(const kp_label *label, const char *text, size_t length) {
  return label->length == length && memcmp(label->text, text, length) == 0;
}

/* How much of a hook's label is kept. */
static inline size_t kp_label_length(const char *text) {
  size_t length = strlen(text);
  return length <= KP_MAX_LABEL ? length : kp_utf8_cut(text, length, KP_MAX_LABEL);
}

/* The text, cut to KP_MAX_LABEL, or NULL when memory or the 64 MiB for labels is used up. Takes a
 * lock. */
const kp_label *kp_label_intern(const char *text, size_t length);

/* The same for the library's own texts, which have a little room beyond that limit. */
const kp_label *kp_label_own(const char *text);

/* Async-signal-safe. Ids run from 0, the empty text, to below the count. */
uint32_t kp_label_count(void);
const kp_label *kp_label_at(uint32_t id);

#endif
