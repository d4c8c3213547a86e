/* Tells a program that has MPI linked into it from one that has no MPI. */
#ifndef KP_STATIC_MPI_H
#define KP_STATIC_MPI_H

#include <stdbool.h>

/* Reads the program's symbol table, or its constants if it is stripped. That takes time in a large
 * program. */
bool kp_program_contains_mpi(void);

#endif
