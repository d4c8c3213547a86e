/* Finds the MPI library that the process has loaded. */
#ifndef KP_LOADED_MPI_H
#define KP_LOADED_MPI_H

/* The path of that library, "" if MPI is linked into the program itself, or NULL if there is none.
 * The text lasts as long as the process. Cheap while no library has been loaded since the last
 * call. */
const char *kp_loaded_mpi(void);

#endif
