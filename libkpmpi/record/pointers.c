#include "libkpmpi/record/pointers.h"

#include "libkpmpi/base/pages.h"

enum { FIRST_BITS = 9 };

bool kp_pointers_grow(kp_pointers *pointers) {
  int shift = pointers->slots ? pointers->shift - 1 : 64 - FIRST_BITS;
  size_t size = (size_t)1 << (64 - shift);
  kp_pointers grown = {kp_pages_take(size * sizeof(kp_pointer)), size - 1, pointers->count, shift};
  if (!grown.slots) {
    return false;
  }
  for (size_t i = 0; pointers->slots && i <= pointers->mask; i++) {
    if (pointers->slots[i].address) {
      *kp_pointers_slot(&grown, pointers->slots[i].address) = pointers->slots[i];
    }
  }
  kp_pages_give(pointers->slots, (pointers->mask + 1) * sizeof(kp_pointer));
  *pointers = grown;
  return true;
}

/* Moves later entries back into the gap, so that no tombstones build up in a long run. */
void kp_pointers_remove(kp_pointers *pointers, kp_pointer *slot) {
  size_t mask = pointers->mask;
  size_t gap = (size_t)(slot - pointers->slots);
  for (size_t at = (gap + 1) & mask; pointers->slots[at].address; at = (at + 1) & mask) {
    size_t home = kp_pointers_home(pointers, pointers->slots[at].address);
    if (((at - home) & mask) >= ((at - gap) & mask)) {
      pointers->slots[gap] = pointers->slots[at];
      gap = at;
    }
  }
  pointers->slots[gap].address = 0;
  pointers->count--;
}
