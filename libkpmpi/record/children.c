#include "libkpmpi/record/children.h"

#include <errno.h>

#include "libkpmpi/base/pages.h"
#include "libkpmpi/record/facts.h"

enum { FIRST_SLOTS = 256, SPARSE_UP_TO = 1 << 14 };

static void insert(kp_children *children, kp_node *node) {
  uint64_t hash = kp_child_hash(node->parent, node->kind, node->label->text, node->label->length);
  uint64_t probe = hash;
  while (children->slots[probe & children->mask].label) {
    probe++;
  }
  children->slots[probe & children->mask] =
      (kp_child_slot){(char *)node + kp_child_tag(hash), node->label};
  children->count++;
}

static bool make_room(kp_children *children) {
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
      insert(&grown, (kp_node *)(tagged - ((uintptr_t)tagged & KP_CHILD_TAG_MASK)));
    }
  }
  kp_pages_give(children->slots, (children->mask + 1) * sizeof(kp_child_slot));
  *children = grown;
  return true;
}

kp_node *kp_node_add_child(kp_children *children, kp_node *parent, kp_thread *thread, kp_kind kind,
                           const char *label, bool *added) {
  static atomic_bool warned;
  int saved = errno;
  size_t length = kp_label_length(label);
  bool room = make_room(children);
  kp_node *node = room && kp_node_count() <= KP_MAX_NAMED_ROWS
                      ? kp_node_add(parent, thread, kind, kp_label_intern(label, length))
                      : NULL;
  *added = node != NULL;
  if (!node) {
    kp_fact_limit(&warned, parent, "node-limit",
                  "more than 250,000 paths or 64 MiB of labels, or no memory for more: new paths "
                  "are counted under [other]; do labels carry a step number?");
    node = kp_children_find(children, parent, kind, KP_OTHER_LABEL, strlen(KP_OTHER_LABEL));
    if (!node && room) {
      node = kp_node_add(parent, thread, kind, kp_label_own(KP_OTHER_LABEL));
      *added = node != NULL;
    }
  }
  if (*added) {
    insert(children, node);
  }
  errno = saved;
  return node;
}

kp_node *kp_node_adopt(kp_node *parent, kp_kind kind, const char *label) {
  static kp_lock adopting;
  static kp_children adopted;
  if (parent->depth >= KP_MAX_DEPTH) {
    return parent;
  }
  bool added = false;
  kp_lock_take(&adopting);
  kp_node *node = kp_children_find(&adopted, parent, kind, label, kp_label_length(label));
  node = node ? node : kp_node_add_child(&adopted, parent, NULL, kind, label, &added);
  kp_lock_drop(&adopting);
  return node ? node : parent;
}
