/* An open-addressing index from hashes to ids. The keys stay with the owner, who compares them. */
#ifndef KP_INDEX_H
#define KP_INDEX_H

#include <stdbool.h>
#include <stdint.h>

/* In place of an id, a row or the like: there is none. */
#define KP_NONE UINT32_MAX

typedef struct {
  uint32_t hash;
  uint32_t id_plus_one;
} kp_index_slot;

/* All zeros is an empty index. */
typedef struct {
  kp_index_slot *slots;
  uint32_t mask;
  uint32_t count;
} kp_index;

/* Yields the ids stored under `hash`, one a call, then KP_NONE. Start with *probe = hash. */
static inline uint32_t kp_index_next(const kp_index *index, uint32_t hash, uint32_t *probe) {
  while (index->slots) {
    kp_index_slot slot = index->slots[(*probe)++ & index->mask];
    if (slot.id_plus_one == 0 || slot.hash == hash) {
      return slot.id_plus_one - 1;
    }
  }
  return KP_NONE;
}

/* Makes room for `count` ids in all. False when out of memory. */
bool kp_index_reserve(kp_index *index, uint32_t count);

/* Stores an id, even if `hash` has it already. False when out of memory. */
bool kp_index_insert(kp_index *index, uint32_t hash, uint32_t id);

/* Forgets all ids, and keeps the room for them. */
void kp_index_empty(kp_index *index);
void kp_index_free(kp_index *index);

#endif
