/* A set of a run's ranks. The caller frees it with kp_rank_set_free. */
#ifndef KP_RANK_SET_H
#define KP_RANK_SET_H

#include <stdint.h>

#include "formats/base/error.h"

typedef struct {
  uint64_t *words;
  uint32_t size; /* the ranks in the run */
  uint32_t count;
} kp_rank_set;

/* An empty set. */
bool kp_rank_set_init(kp_rank_set *set, uint32_t size, kp_error *error);

/* Adds the ranks of "0,4-7", or all of them for NULL. */
bool kp_rank_set_parse(kp_rank_set *set, const char *text, kp_error *error);
void kp_rank_set_free(kp_rank_set *set);

static inline bool kp_rank_set_has(const kp_rank_set *set, uint32_t rank) {
  return rank < set->size && set->words[rank / 64] >> rank % 64 & 1;
}

static inline void kp_rank_set_add(kp_rank_set *set, uint32_t rank) {
  if (rank < set->size && !kp_rank_set_has(set, rank)) {
    set->words[rank / 64] |= (uint64_t)1 << rank % 64;
    set->count++;
  }
}

#endif
