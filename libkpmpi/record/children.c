#include "libkpmpi/record/children.h"

#include <errno.h>

#include "libkpmpi/base/pages.h"
#include "libkpmpi/record/facts.h"
#include "libkpmpi/record/label_filter.h"
#include "libkpmpi/record/numbered.h"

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

static kp_node *add_and_insert(kp_children *children, kp_node *parent, kp_thread *thread,
                               kp_kind kind, const kp_label *label, bool selected) {
  kp_node *node = make_room(children) ? kp_node_add(parent, thread, kind, label, selected) : NULL;
  if (node) {
    insert(children, node);
  }
  return node;
}

kp_node *kp_node_add_child(kp_children *children, kp_node *parent, kp_thread *thread, kp_kind kind,
                           const char *label, bool *added) {
  static atomic_bool warned;
  int saved = errno;
  size_t length = kp_label_length(label);
  /* FILTER judges the label as it came, so what it selects has a family of its own. */
  bool selected = parent->selected || kp_filter_matches(kind, label);
  uint64_t place = (uint64_t)parent->id << 32 | (uint64_t)kind << 1 | selected;
  kp_family *family = kp_full_family_of(label, length, place, kp_node_count());
  kp_node *node = family ? family->shared : NULL;
  if (!node && family) {
    node = kp_node_add(parent, thread, kind, kp_shared_label(label, length, parent), selected);
    family->shared = node;
    *added = node != NULL;
  } else if (!node && kp_node_count() <= KP_MAX_NAMED_ROWS) {
    node = add_and_insert(children, parent, thread, kind, kp_label_intern(label, length), selected);
    *added = node != NULL;
  }
  if (!node) {
    kp_fact_limit(&warned, parent, "node-limit",
                  "more than 250,000 paths or 64 MiB of labels, or no memory for more: new paths "
                  "are counted under [other]");
    node = kp_children_find(children, parent, kind, KP_OTHER_LABEL, strlen(KP_OTHER_LABEL));
  }
  if (!node) {
    node = add_and_insert(children, parent, thread, kind, kp_label_own(KP_OTHER_LABEL),
                          parent->selected);
    *added = node != NULL;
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
  if (!node) {
    node = kp_node_add_child(&adopted, parent, NULL, kind, label, &added);
  }
  kp_lock_drop(&adopting);
  return node ? node : parent;
}
