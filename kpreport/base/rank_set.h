/* A set of a run's ranks. */
#ifndef KP_RANK_SET_H
#define KP_RANK_SET_H

#include <stdint.h>
#include <stdlib.h>

#include "kpreport/base/memory.h"

typedef struct {
  uint64_t *words;
  uint32_t size;  /* the ranks in the run */
  uint32_t count; /* the ranks in the set */
} kp_rank_set;

/* An empty set for a run of `size` ranks. The caller frees it with kp_rank_set_free. */
static inline kp_rank_set kp_rank_set_new(uint32_t size) {
  return (kp_rank_set){kp_xcalloc(size / 64 + 1, sizeof(uint64_t)), size, 0};
}

static inline void kp_rank_set_free(kp_rank_set *set) {
  free(set->words);
  *set = (kp_rank_set){0};
}

static inline bool kp_rank_set_has(const kp_rank_set *set, uint32_t rank) {
  return rank < set->size && set->words[rank / 64] >> rank % 64 & 1;
}

/* A rank that the run does not have is ignored. */
static inline void kp_rank_set_add(kp_rank_set *set, uint32_t rank) {
  if (rank < set->size && !kp_rank_set_has(set, rank)) {
    set->words[rank / 64] |= (uint64_t)1 << rank % 64;
    set->count++;
  }
}

#endif
