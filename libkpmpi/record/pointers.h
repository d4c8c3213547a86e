/* The live allocations of one space, by address. The space's lock guards it. All zeros is empty. */
#ifndef KP_POINTERS_H
#define KP_POINTERS_H

#include "libkpmpi/record/group.h"

typedef struct {
  uintptr_t address; /* 0 in an empty slot */
  uint64_t bytes;
  kp_group *group;
} kp_pointer;

typedef struct {
  kp_pointer *slots;
  size_t mask;
  size_t count;
  int shift;
} kp_pointers;

static inline size_t kp_pointers_home(const kp_pointers *pointers, uintptr_t address) {
  return address * 0x9e3779b97f4a7c15U >> pointers->shift;
}

/* The address's slot, or the empty one where it belongs. The table must have slots. */
static inline kp_pointer *kp_pointers_slot(const kp_pointers *pointers, uintptr_t address) {
  size_t at = kp_pointers_home(pointers, address);
  while (pointers->slots[at].address && pointers->slots[at].address != address) {
    at = (at + 1) & pointers->mask;
  }
  return &pointers->slots[at];
}

bool kp_pointers_grow(kp_pointers *pointers);

/* Makes room for one more; false when out of memory. */
static inline bool kp_pointers_reserve(kp_pointers *pointers) {
  return pointers->count < pointers->mask / 2 || kp_pointers_grow(pointers);
}

void kp_pointers_remove(kp_pointers *pointers, kp_pointer *slot);

#endif
