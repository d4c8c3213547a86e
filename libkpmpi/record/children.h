/* Finds a node by its parent, kind and label, where the guess of record/timer.h fails. It is an
 * insert-only hash table in the library's own memory, and its owner does any locking. All zeros is
 * empty. */
#ifndef KP_CHILDREN_H
#define KP_CHILDREN_H

#include "formats/base/hash.h"
#include "libkpmpi/record/node.h"

/* A look-up is a chain of cache misses, so a slot leads to the node and its text side by side. */
typedef struct {
  char *tagged; /* the node, plus a few bits of its hash in the room that its alignment leaves */
  const kp_label *label;
} kp_child_slot;

typedef struct {
  kp_child_slot *slots;
  size_t mask;
  size_t count;
} kp_children;

enum { KP_CHILD_TAG_BITS = 6, KP_CHILD_TAG_MASK = (1 << KP_CHILD_TAG_BITS) - 1 };
_Static_assert(_Alignof(kp_node) > KP_CHILD_TAG_MASK, "a node's address has room for its tag");

/* Unlike those of kp_hash_bytes, these products do not wait for one another. */
static inline uint64_t kp_child_hash(const kp_node *parent, kp_kind kind, const char *text,
                                     size_t length) {
  uint64_t seed = ((uint64_t)parent->id << 8 | kind) * 0x9fb21c651e98df25U;
  if (length <= 16) {
    return kp_hash_bytes(text, length, seed);
  }
  const char *last = text + length - 16;
  uint64_t hash = kp_hash_mix(kp_load_word(last), kp_load_word(last + 8) ^ seed);
  for (; text < last; text += 16) {
    seed += 0xc2b2ae3d27d4eb4fU;
    hash += kp_hash_mix(kp_load_word(text), kp_load_word(text + 8) ^ seed);
  }
  return hash;
}

static inline size_t kp_child_tag(uint64_t hash) { return hash >> (64 - KP_CHILD_TAG_BITS); }

/* NULL if there is none. */
__attribute__((always_inline)) static inline kp_node *
kp_children_find(const kp_children *children, const kp_node *parent, kp_kind kind, const char *text,
                 size_t length) {
  uint64_t hash = kp_child_hash(parent, kind, text, length);
  size_t tag = kp_child_tag(hash);
  for (uint64_t probe = hash; children->slots; probe++) {
    kp_child_slot slot = children->slots[probe & children->mask];
    if (!slot.label) {
      break;
    }
    if (((uintptr_t)slot.tagged & KP_CHILD_TAG_MASK) == tag) {
      kp_node *node = (kp_node *)(slot.tagged - tag);
      if (node->parent == parent && node->kind == kind && kp_label_is(slot.label, text, length)) {
        return node;
      }
    }
  }
  return NULL;
}

/* Adds a child that is not in `children`. Past the limits it yields the node that the label's
 * family shares (record/numbered.h), or else the parent's [other] node of that kind. NULL if not
 * even that can be had. Sets *added if the node is new. */
kp_node *kp_node_add_child(kp_children *children, kp_node *parent, kp_thread *thread, kp_kind kind,
                           const char *label, bool *added);

/* A child of any thread's node, for work that no hook announces. It is never opened: the one module
 * that asks for it adds to its calls and device time. The parent itself when there is no room. May
 * be called from any thread; takes a lock. */
kp_node *kp_node_adopt(kp_node *parent, kp_kind kind, const char *label);

#endif
