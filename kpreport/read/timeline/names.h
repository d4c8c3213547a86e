/* The labels, nodes and groups of a timeline, as a profile without figures: labels are its strings,
 * nodes its nodes and groups the rows of its allocations. As in any profile, names are demangled
 * and equal paths joined, so the file's ids are translated. */
#ifndef KP_TIMELINE_NAMES_H
#define KP_TIMELINE_NAMES_H

#include "formats/base/buffer.h"
#include "formats/kpt/timeline_items.h"
#include "formats/model/profile.h"

typedef struct {
  kp_profile *profile; /* `failed` once memory has run out */
  kp_buffer labels;    /* these hold a uint32_t for each id of the file */
  kp_buffer nodes;
  kp_buffer depths;
  kp_buffer groups;
  size_t label_bytes;
} kp_names;

/* False when out of memory. Free it either way. */
bool kp_names_open(kp_names *names);
void kp_names_free(kp_names *names);

/* Takes a label, node or group item. False if it is impossible, or memory has run out. */
bool kp_names_add(kp_names *names, kp_timeline_item item, kp_cursor *body);

/* What one of the file's ids stands for, or KP_NONE. */
static inline uint32_t kp_names_find(const kp_buffer *ids, uint64_t id) {
  return id < ids->size / sizeof(uint32_t) ? ((const uint32_t *)ids->data)[id] : KP_NONE;
}

#endif
