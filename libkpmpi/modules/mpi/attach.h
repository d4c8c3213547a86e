/* Once MPI is up, joins the other ranks of the host and attaches the reduction to MPI_Finalize.
 * module.c reports to it what the process does with MPI, and never does so in a forked child. */
#ifndef KP_MPI_ATTACH_H
#define KP_MPI_ATTACH_H

#include "libkpmpi/modules/mpi/shim/shim.h"

/* Once: the process has loaded an MPI that `shim` fits. */
void kp_attach_start(const kp_shim *shim);

/* Whether it still waits for MPI to be up. One load from memory. */
bool kp_attach_is_waiting(void);

/* Attaches if that is possible by now. `in_call` says that the application is calling MPI on this
 * thread, so the tool may too. */
void kp_attach_advance(bool in_call);

/* Before the real MPI_Finalize, inside it, and after it has returned. The first and the last come
 * only if the program's call has been rebound. */
void kp_attach_finalizing(void);
void kp_attach_detached(void);
void kp_attach_finalized(void);

/* At Kokkos's end. */
void kp_attach_finish(void);

#endif
