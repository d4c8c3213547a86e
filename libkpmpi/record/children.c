#include "libkpmpi/record/children.h"

#include "libkpmpi/base/pages.h"

enum { FIRST_SLOTS = 256, SPARSE_UP_TO = 1 << 14 };

void kp_children_insert(kp_children *children, kp_node *node) {
  uint64_t hash = kp_child_hash(node->parent, node->kind, node->label->text, node->label->length);
  uint64_t probe = hash;
  while (children->slots[probe & children->mask].label) {
    probe++;
  }
  children->slots[probe & children->mask] =
      (kp_child_slot){(char *)node + kp_child_tag(hash), node->label};
  children->count++;
}

bool kp_children_reserve(kp_children *children) {
  /* A second probe costs a mispredicted branch, so small tables are kept sparse. */
  if (children->count < children->mask / (children->mask < SPARSE_UP_TO ? 8 : 2)) {
    return true;
  }
  size_t size = children->slots ? 2 * (children->mask + 1) : FIRST_SLOTS;
  kp_children grown = {kp_pages_take(size * sizeof(kp_child_slot)), size - 1, 0};
  if (!grown.slots) {
    return false;
  }
  for (size_t i = 0; children->slots && i <= children->mask; i++) {
    char *tagged = children->slots[i].tagged;
    if (tagged) {
      kp_children_insert(&grown, (kp_node *)(tagged - ((uintptr_t)tagged & KP_CHILD_TAG_MASK)));
    }
  }
  kp_pages_give(children->slots, (children->mask + 1) * sizeof(kp_child_slot));
  *children = grown;
  return true;
}
