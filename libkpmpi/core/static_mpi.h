/* Tells a program that has MPI linked into it from one that has no MPI. */
#ifndef KP_STATIC_MPI_H
#define KP_STATIC_MPI_H

#include <stdbool.h>

/* Reads the program's symbol table, which takes time in a large one. False if it is stripped. */
bool kp_program_contains_mpi(void);

#endif
