/* Splits the wall time of some ranks into kernels, MPI calls, fences and the rest. */
#ifndef KP_SHARES_H
#define KP_SHARES_H

#include "analysis/status.h"

/* Nanoseconds, summed over ranks; NAN where unknown, as `mpi` is where its calls were not timed. */
typedef struct {
  double wall;
  double kernels; /* and copies */
  double mpi;
  double fences;
  double other;
  double gpu;
  double gpu_error; /* only kp_shares_of_tree knows it */
} kp_shares;

/* Adds one row of the table of ranks. Start from zeros. */
void kp_shares_add(kp_shares *shares, const kp_profile *profile, uint32_t row, kp_mpi_timing mpi);

/* Of all ranks, from the tree, so that it follows a filter. False when out of memory. */
bool kp_shares_of_tree(kp_shares *shares, const kp_profile *profile);

/* "61.2% in kernels, 30.1% in MPI, 8.7% elsewhere", or "" if wall time is unknown. */
kp_line kp_shares_line(const kp_shares *shares);

/* The share of `time_ns` that is the tool's own, where that changes how the time is to be read, and
 * else 0. It does if it is over 5% of the time and 1% of wall time, or over half of the time. Both
 * times are summed over ranks. */
double kp_overhead_to_note(const kp_profile *profile, double tool_ns, double time_ns);

#endif
