/* What a run tells of its own noise: how its calls' times were distributed, and how the machine
 * treated each rank. Older runs and other tools' have less of it; what they lack is NAN. */
#ifndef KP_CALL_TIMES_H
#define KP_CALL_TIMES_H

#include "formats/model/profile.h"

/* The calls by which a node can be judged besides its total. The first is for runs that have no
 * quantiles. */
typedef enum {
  KP_FASTEST_OF_ANY_RANK,
  KP_FASTEST_CALL,
  KP_CALL_P10,
  KP_CALL_P25,
  KP_CALL_P50,
  KP_CALL_P75,

  KP_QUANTILE_COUNT
} kp_quantile;

/* A node's time on one rank, had each call taken as long as some quantile. Unlike quantiles, these
 * add up. */
typedef struct {
  double total;
  uint32_t rank; /* KP_NONE if unknown */
} kp_rank_time;

typedef struct {
  kp_rank_time highest[KP_QUANTILE_COUNT];
  kp_rank_time lowest[KP_QUANTILE_COUNT];
  double spread; /* how much its calls on one rank differ, as the deviation of their logarithms */
  double error;  /* of the largest total, where that is an estimate; else 0 */
} kp_call_times;

/* Times are nanoseconds. */
typedef struct {
  /* The time of the tool's fixed work on the rank's core, at the quantile that goes with each of
   * the calls. */
  double probe[KP_QUANTILE_COUNT];
  double core_wait; /* how long it was ready to run and had no core */
  double cpu;
  double wall;
} kp_conditions;

/* The metrics that hold those in one profile. */
typedef struct {
  const kp_profile *profile;
  bool on_device;
  kp_metric quantiles[KP_QUANTILE_COUNT];
} kp_call_source;

/* For the host's times, or those `on_device`. It borrows the profile. */
kp_call_source kp_call_source_of(const kp_profile *profile, bool on_device);
kp_call_times kp_call_times_of(const kp_call_source *source, uint32_t node);

/* Adds `from` to `into`, which may be all zeros. */
void kp_call_times_add(kp_call_times *into, const kp_call_times *from);

/* The conditions of each rank of the job, and after them the worst of each figure. The caller frees
 * the list, which has `head.run_ranks` + 1 entries. */
kp_conditions *kp_conditions_of(const kp_profile *profile);

#endif
