/* Saves the profile when MPICH ends the job over an error of its own finding. It asks the launcher
 * to kill every rank before it calls exit, so nothing else would get the chance. */
#ifndef KP_MPI_FATAL_ERRORS_H
#define KP_MPI_FATAL_ERRORS_H

/* Call it once, with the handle of the MPI library. Does nothing unless the launcher speaks PMI. */
void kp_watch_fatal_errors(void *library);

#endif
