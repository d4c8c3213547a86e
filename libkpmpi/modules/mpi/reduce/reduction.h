/* This rank's part in the reduction, from the moment MPI is up to the end of the run. One thread at
 * a time calls these, where the application's thread level lets it call MPI. */
#ifndef KP_REDUCTION_H
#define KP_REDUCTION_H

#include "libkpmpi/modules/mpi/shim/shim.h"

/* Has MPI_Finalize call the host's `detached`, and announces this rank. False with the reason. */
bool kp_reduction_attach(const kp_shim *shim, kp_error *error);

/* The application is entering MPI_Finalize, where other libraries' callbacks may come first. */
void kp_reduction_approach(void);

/* Inside MPI_Finalize: the roll call, the tree, and the end of the run either way. */
void kp_reduction_run(void);

#endif
