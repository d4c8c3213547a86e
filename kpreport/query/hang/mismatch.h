/* Ranks that have called different collectives at the same turn on one communicator. */
#ifndef KP_HANG_MISMATCH_H
#define KP_HANG_MISMATCH_H

#include "kpreport/query/hang/rank_states.h"

/* What most ranks have called, and what the fewest called in its place. */
typedef struct {
  const kp_begun_collective *usual;
  const kp_begun_collective *odd;
  uint64_t number; /* at which the names first differ; `usual` may come before it */
  bool is_tie;
} kp_mismatch;

/* Looks among the communicators on which some rank waits. `usual` is NULL if all agree. */
kp_mismatch kp_find_mismatch(const kp_rank_states *states);

#endif
