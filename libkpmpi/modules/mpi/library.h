/* The MPI library that the process has loaded, and the shim that fits it. */
#ifndef KP_MPI_LIBRARY_H
#define KP_MPI_LIBRARY_H

#include "libkpmpi/modules/mpi/shim/shim.h"

typedef struct {
  void *handle; /* never closed */
  const kp_shim *shim;
  bool tested; /* the tests run under this very family, not only under its ABI */
  char version[128];
} kp_mpi_library;

/* Once. `path` is from kp_loaded_mpi; the host's `symbol` is filled in here. False with the reason
 * if no shim fits, and `version` is then set if it is known. Calls nothing that needs MPI_Init. */
bool kp_mpi_open(const char *path, kp_shim_host host, kp_mpi_library *library, kp_error *error);

#endif
