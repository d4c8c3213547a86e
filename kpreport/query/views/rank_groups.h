/* The table of ranks in groups: each rank alone, or the ranks of each host. */
#ifndef KP_RANK_GROUPS_H
#define KP_RANK_GROUPS_H

#include "analysis/shares.h"

typedef struct {
  const kp_profile *profile;
  const uint32_t *rows; /* of the table of ranks, by rising rank */
  uint32_t count;
  kp_mpi_timing mpi;
} kp_rank_group;

typedef struct {
  kp_rank_group *items; /* by their lowest rank */
  uint32_t count;
  kp_rank_group all;
} kp_rank_groups;

/* The caller frees the groups with kp_rank_groups_free. */
kp_rank_groups kp_group_ranks(const kp_profile *profile, bool by_host);
void kp_rank_groups_free(kp_rank_groups *groups);

/* The host of the group's first rank; "" if unknown. */
static inline const char *kp_group_host(const kp_rank_group *group) {
  return kp_row_label(group->profile, KP_TABLE_RANKS, group->rows[0]);
}

/* A metric of the table of ranks, summed over the group or at its highest. NAN where the input
 * lacks it. */
double kp_group_sum(const kp_rank_group *group, kp_metric metric);
double kp_group_max(const kp_rank_group *group, kp_metric metric);

/* How the group's wall time splits, summed over its ranks. */
kp_shares kp_group_shares(const kp_rank_group *group);

/* The group's ranks as "0-3,8", and likewise the cores that any of them may use ("" if unknown). */
kp_line kp_group_rank_list(const kp_rank_group *group);
kp_line kp_group_cores(const kp_rank_group *group);

/* Its devices by name and the start of their UUIDs, as "NVIDIA H100 1a2b3c4d"; "" if none. */
kp_line kp_group_devices(const kp_rank_group *group);

/* How long each rank works: its time outside MPI calls where those were timed, else its time in
 * kernels, on the GPU if that is longer. All is unknown if some rank lacks such figures. */
kp_stat kp_work_of_ranks(const kp_profile *profile);

#endif
