/* What every report says about a run before any figure: what it was, whether it finished, and how
 * far its times can be trusted. Lines are returned by value, with labels shortened and escaped. */
#ifndef KP_STATUS_H
#define KP_STATUS_H

#include "analysis/line.h"
#include "formats/model/cell.h"

/* Other tools' reports do not say how many ranks there were. */
bool kp_rank_count_is_known(const kp_profile *profile);

/* "app: 4 ranks, wall time 1.23 s" */
kp_line kp_headline(const kp_profile *profile);

/* "INCOMPLETE RUN: rank 3 got SIGSEGV in solve/pack", or "" for a complete run. */
kp_line kp_incomplete_line(const kp_profile *profile);

/* Whether the run's MPI calls were timed. Another tool's output may not say. */
typedef enum { KP_MPI_TIMED, KP_MPI_NOT_TIMED, KP_MPI_UNKNOWN, KP_MPI_UNUSED } kp_mpi_timing;
kp_mpi_timing kp_mpi_timing_of(const kp_profile *profile);

/* One sentence, or NULL where there is nothing to beware of. */
const char *kp_mpi_caveat(const kp_profile *profile);
const char *kp_timing_caveat(const kp_profile *profile);

/* Whether another rank used the same GPUs as the first. */
bool kp_ranks_share_a_gpu(const kp_profile *profile);

/* Whether a View is Kokkos's own scratch memory, which it frees after its tools have ended. */
bool kp_is_kokkos_scratch(const char *label);

/* The row of the table of ranks, or KP_NONE. */
uint32_t kp_rank_row(const kp_profile *profile, uint32_t rank);

/* "rank 3 (host node7)", or "rank 3" where the host is unknown. */
kp_line kp_rank_and_host(const kp_profile *profile, uint32_t rank);

/* Unfinished ranks that stopped at the same node for the same reason. */
typedef struct {
  uint32_t node;
  uint32_t state;
  const uint32_t *ranks; /* rising */
  size_t count;
} kp_stop;

typedef struct {
  kp_stop *items; /* the largest group first */
  size_t count;
  uint32_t *ranks; /* what the items point into */
} kp_stops;

/* False when out of memory. Free with kp_stops_free either way. */
bool kp_find_stops(const kp_profile *profile, kp_stops *stops);
void kp_stops_free(kp_stops *stops);

/* "ranks 0-2,4-63 last seen in solve/halo" or "rank 3 got SIGSEGV in solve/pack"; list and path
 * each in `width` columns. */
kp_line kp_stop_line(const kp_profile *profile, const kp_stop *stop, size_t width);

#endif
