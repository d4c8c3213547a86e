/* This rank's part in the reduction. */
#ifndef KP_REDUCTION_H
#define KP_REDUCTION_H

#include "libkpmpi/modules/mpi/shim/shim.h"

/* Inside MPI_Finalize, on a rank that has joined its host's board: takes the roll call, merges the
 * ranks' profiles if all have come, and tells run/finish.c how that went. */
void kp_reduction_run(const kp_shim *mpi);

#endif
