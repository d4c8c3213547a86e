#include "formats/base/index.h"

#include <stdlib.h>
#include <string.h>

static void place(kp_index *index, kp_index_slot slot) {
  uint32_t probe = slot.hash;
  while (index->slots[probe & index->mask].id_plus_one) {
    probe++;
  }
  index->slots[probe & index->mask] = slot;
}

bool kp_index_reserve(kp_index *index, uint32_t count) {
  if (index->slots && count <= index->mask / 2) {
    return true;
  }
  kp_index grown = {NULL, 15, index->count};
  while (count > grown.mask / 2) {
    grown.mask = grown.mask * 2 + 1;
  }
  size_t size = ((size_t)grown.mask + 1) * sizeof *grown.slots;
  grown.slots = malloc(size);
  if (!grown.slots) {
    return false;
  }
  /* Not calloc: a probe reads before it writes, which would fault each fresh page in twice. */
  explicit_bzero(grown.slots, size);
  for (uint32_t i = 0; index->slots && i <= index->mask; i++) {
    if (index->slots[i].id_plus_one) {
      place(&grown, index->slots[i]);
    }
  }
  free(index->slots);
  *index = grown;
  return true;
}

bool kp_index_insert(kp_index *index, uint32_t hash, uint32_t id) {
  if (index->count >= index->mask / 2 && !kp_index_reserve(index, index->count + 1)) {
    return false;
  }
  place(index, (kp_index_slot){hash, id + 1});
  index->count++;
  return true;
}

void kp_index_empty(kp_index *index) {
  if (index->slots) {
    memset(index->slots, 0, ((size_t)index->mask + 1) * sizeof *index->slots);
  }
  index->count = 0;
}

void kp_index_free(kp_index *index) {
  free(index->slots);
  *index = (kp_index){0};
}
