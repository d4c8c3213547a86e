/* The table of ranks as rows: one for a rank, or one for the ranks of a host. */
#ifndef KP_HOSTS_H
#define KP_HOSTS_H

#include "analysis/shares.h"

/* Figures are summed over the ranks, and NAN where the input lacks them. */
typedef struct {
  const char *host;
  const uint32_t *rows; /* of the table of ranks, by rising rank */
  uint32_t count;
  kp_shares shares;
  double rss_peak;
  double views_peak; /* in each rank's fullest space */
  double host_views_peak;
  double unexplained; /* peak RSS less the peak of host Views */
  double tool_bytes;
  double memory_limit; /* the largest, since ranks of a host share it */
  double gpu_busy_ns;
  double gpu_copy_bytes;
  double gpu_copy_ns;
  double gpu_memory_peak;
  double gpu_migrated_bytes;
} kp_rank_group;

typedef struct {
  const kp_profile *profile;
  uint32_t *rows;
  uint32_t next;
  kp_mpi_timing mpi;
  bool by_host;
} kp_rank_walk;

/* Groups come by their lowest rank. False when out of memory; end the walk either way. */
bool kp_rank_walk_start(kp_rank_walk *walk, const kp_profile *profile, bool by_host);
bool kp_rank_walk_next(kp_rank_walk *walk, kp_rank_group *group);
void kp_rank_walk_end(kp_rank_walk *walk);

/* The group's ranks, as "0-3,8". */
kp_line kp_group_ranks(const kp_profile *profile, const kp_rank_group *group);

/* The cores that any of its ranks may use, likewise; "" if unknown. */
kp_line kp_group_cores(const kp_profile *profile, const kp_rank_group *group);

/* Its devices by name and the start of their UUIDs, as "NVIDIA H100 1a2b3c4d"; "" if none. */
kp_line kp_group_devices(const kp_profile *profile, const kp_rank_group *group);

#endif
