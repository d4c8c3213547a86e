/* Which rank works longest, and how long the others wait for it. */
#ifndef KP_BALANCE_H
#define KP_BALANCE_H

#include "formats/model/cell.h"

/* Work is time outside MPI calls where those were timed; else it is time in kernels, on the GPU if
 * that is longer. */
typedef struct {
  kp_stat work;
  bool mpi_timed;
  double slowest_mpi_ns;
  double others_mpi_ns; /* their mean */
} kp_balance;

/* False if the profile has no such figures for each rank. */
bool kp_find_balance(const kp_profile *profile, kp_balance *balance);

#endif
