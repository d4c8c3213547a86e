/* The tables of stalls (formats/model/stall_tables.h), arranged by rank. Texts belong to the
 * profile. */
#ifndef KP_RANK_STATES_H
#define KP_RANK_STATES_H

#include "formats/model/profile.h"
#include "formats/model/stall_tables.h"

typedef struct {
  kp_awaited_kind kind;
  uint64_t communicator;
  uint64_t number; /* of a collective */
  uint32_t peer;   /* these two may be KP_STALL_ANY */
  uint32_t tag;
  const char *stack;
} kp_awaited;

typedef struct {
  uint64_t communicator;
  uint64_t number;
  uint32_t rank;
  uint32_t size; /* of the communicator */
  const char *name;
  const char *stack;
} kp_begun_collective;

typedef struct {
  uint64_t communicator;
  uint32_t peer;
  uint32_t tag;
  uint64_t sends;
  uint64_t receives;
  const char *send_stack;
} kp_message_counts;

typedef enum { KP_RANK_ABSENT, KP_RANK_NOT_STALLED, KP_RANK_FINISHED, KP_RANK_STALLED } kp_standing;

/* All after `node` is for a stalled rank. */
typedef struct {
  kp_standing standing;
  uint32_t node;
  kp_stall_activity activity;
  const char *name;
  const char *stack;
  double time_ns;
  double usual_ns;
  uint64_t flags;
  kp_awaited *awaited;
  uint32_t awaited_count;
  kp_message_counts *channels;
  uint32_t channel_count;
} kp_rank_state;

typedef struct {
  const kp_profile *profile;
  kp_rank_state *ranks;
  uint32_t count;                   /* the size of the job, or 0 if no rank has stalled */
  kp_begun_collective *collectives; /* by communicator, then by rank, then the latest first */
  size_t collective_count;
} kp_rank_states;

/* The caller frees the result with kp_rank_states_free. */
kp_rank_states kp_rank_states_of(const kp_profile *profile);
void kp_rank_states_free(kp_rank_states *states);

/* Whether the rank has stalled in an MPI call or in a loop of polls. */
static inline bool kp_rank_is_blocked(const kp_rank_state *rank) {
  return rank->standing == KP_RANK_STALLED &&
         (rank->activity == KP_STALL_MPI_CALL || rank->activity == KP_STALL_POLLING);
}

/* Whether it has finalized Kokkos, or has stalled in MPI_Finalize. */
static inline bool kp_rank_is_at_end(const kp_rank_state *rank) {
  return rank->standing == KP_RANK_FINISHED ||
         (rank->standing == KP_RANK_STALLED && rank->activity == KP_STALL_FINALIZING);
}

/* Whether it has stalled in a kernel whose earlier calls took a time of the same order. */
static inline bool kp_kernel_is_as_usual(const kp_rank_state *rank) {
  return rank->time_ns < 10 * rank->usual_ns;
}

typedef struct {
  const kp_begun_collective *first;
  const kp_begun_collective *end;
} kp_collective_range;

/* The collectives of one communicator. */
kp_collective_range kp_collectives_on(const kp_rank_states *states, uint64_t communicator);

/* What the rank has begun with that peer and tag; all zeros if nothing. NULL if that is unknown. */
const kp_message_counts *kp_counts_of(const kp_rank_state *rank, uint64_t communicator,
                                      uint32_t peer, uint32_t tag);

#endif
