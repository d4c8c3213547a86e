/* What every report says about a run before any figure: what it was, whether it finished, and how
 * far its times can be trusted. Lines are returned by value, with labels shortened and escaped. */
#ifndef KP_STATUS_H
#define KP_STATUS_H

#include <stdio.h>

#include "formats/model/cell.h"

typedef struct {
  char text[2048];
} kp_line;

/* Adds to the line as much as fits. */
void kp_line_add(kp_line *line, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Other tools' reports do not say how many ranks there were. */
bool kp_rank_count_is_known(const kp_profile *profile);

/* "app: 4 ranks, wall time 1.23 s" */
kp_line kp_headline(const kp_profile *profile);

/* "INCOMPLETE RUN: rank 3 SIGSEGV in solve/pack", or "" for a complete run. */
kp_line kp_incomplete_line(const kp_profile *profile);

typedef enum { KP_MPI_TIMED, KP_MPI_NOT_TIMED, KP_MPI_UNKNOWN, KP_MPI_UNUSED } kp_mpi_timing;
kp_mpi_timing kp_mpi_timing_of(const kp_profile *profile);

/* One sentence, or NULL where there is nothing to beware of. */
const char *kp_mpi_caveat(const kp_profile *profile);
const char *kp_timing_caveat(const kp_profile *profile);

/* Kokkos frees its own scratch memory only after it has let its tools go, so that is no leak. */
bool kp_view_is_kokkos_own(const char *label);

/* The row of the table of ranks, or KP_NONE. */
uint32_t kp_rank_row(const kp_profile *profile, uint32_t rank);

/* "rank 3 on node7", or "rank 3" where the host is unknown. */
kp_line kp_rank_and_host(const kp_profile *profile, uint32_t rank);

/* "0-2,4-63" for rising ranks. If it takes more than `width` columns it ends in ",...". */
kp_line kp_rank_list(const uint32_t *ranks, size_t count, size_t width);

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
  uint32_t *ranks;
  size_t rank_count;
} kp_stops;

/* False when out of memory. Free with kp_stops_free either way. */
bool kp_find_stops(const kp_profile *profile, kp_stops *stops);
void kp_stops_free(kp_stops *stops);

/* "ranks 0-2,4-63 in solve/halo" or "rank 3 SIGSEGV in solve/pack"; list and path each in `width`
 * columns. */
kp_line kp_stop_line(const kp_profile *profile, const kp_stop *stop, size_t width);

#endif
