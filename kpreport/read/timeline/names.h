/* The labels, nodes and groups of a timeline, as a profile without figures: labels are its strings,
 * nodes its nodes and groups the rows of its allocations. As in any profile, names are demangled
 * and equal paths joined, so the file's ids are translated. */
#ifndef KP_TIMELINE_NAMES_H
#define KP_TIMELINE_NAMES_H

#include "formats/base/buffer.h"
#include "formats/kpt/timeline_items.h"
#include "formats/model/profile.h"

typedef struct {
  kp_profile *profile;
  kp_buffer labels; /* these hold a uint32_t for each id of the file */
  kp_buffer nodes;
  kp_buffer depths;
  kp_buffer groups;
  size_t label_bytes;
} kp_timeline_names;

/* Starts with the empty label and the root alone. */
void kp_timeline_names_open(kp_timeline_names *names);
void kp_timeline_names_free(kp_timeline_names *names);

/* Takes a label, node or group item. False if it is impossible. */
bool kp_timeline_names_add(kp_timeline_names *names, kp_timeline_item item, kp_cursor *body);

/* What one of the file's ids stands for, or KP_NONE. */
static inline uint32_t kp_timeline_names_find(const kp_buffer *ids, uint64_t id) {
  return id < ids->size / sizeof(uint32_t) ? ((const uint32_t *)ids->data)[id] : KP_NONE;
}

#endif
