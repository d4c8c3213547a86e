#include "kpreport/read/timeline/names.h"

#include <stdlib.h>

#include "formats/model/demangle.h"
#include "formats/model/tree.h"
#include "kpreport/base/memory.h"

static bool append(const kp_timeline_names *names, kp_buffer *ids, uint32_t value, size_t most) {
  kp_check_memory(!names->profile->failed && kp_buffer_append(ids, &value, sizeof value));
  return ids->size / sizeof value <= most;
}

void kp_timeline_names_open(kp_timeline_names *names) {
  *names = (kp_timeline_names){
      .profile = kp_allocated(kp_profile_new(&(kp_head){.run_ranks = 1, .ranks = 1}))};
  append(names, &names->labels, 0, 1);
  append(names, &names->nodes, KP_ROOT, 1);
  append(names, &names->depths, 0, 1);
}

void kp_timeline_names_free(kp_timeline_names *names) {
  kp_profile_free(names->profile);
  free(names->labels.data);
  free(names->nodes.data);
  free(names->depths.data);
  free(names->groups.data);
  *names = (kp_timeline_names){0};
}

static bool add_label(kp_timeline_names *names, const kp_cursor *body) {
  size_t length = (size_t)(body->end - body->at);
  names->label_bytes += length;
  return length <= KP_MAX_STRING && names->label_bytes <= KP_MAX_STRING_BYTES &&
         names->profile->strings.bytes <= KP_MAX_STRING_BYTES &&
         append(names, &names->labels, kp_intern(names->profile, (const char *)body->at, length),
                KP_MAX_STRINGS);
}

static bool add_node(kp_timeline_names *names, kp_key key, uint32_t depth) {
  if (key.tag == KP_KIND_ROOT || key.tag >= KP_KIND_COUNT || depth > KP_MAX_PATH) {
    return false;
  }
  return append(names, &names->nodes, kp_add_readable_node(names->profile, key), KP_MAX_ROWS) &&
         append(names, &names->depths, depth, KP_MAX_ROWS);
}

bool kp_timeline_names_add(kp_timeline_names *names, kp_timeline_item item, kp_cursor *body) {
  if (item == KP_ITEM_LABEL) {
    return add_label(names, body);
  }
  uint64_t node = kp_varint_get(body);
  kp_key key = {.node = kp_timeline_names_find(&names->nodes, node)};
  key.label = kp_timeline_names_find(&names->labels, kp_varint_get(body));
  key.tag = kp_varint_get_u32(body, UINT32_MAX);
  if (body->bad || key.node == KP_NONE || key.label == KP_NONE) {
    return false;
  }
  if (item == KP_ITEM_NODE) {
    return add_node(names, key, kp_timeline_names_find(&names->depths, node) + 1);
  }
  key.tag = kp_timeline_names_find(&names->labels, key.tag);
  return key.tag != KP_NONE &&
         append(names, &names->groups, kp_row_add(names->profile, KP_TABLE_ALLOCS, key),
                KP_MAX_ROWS);
}
