/* Tells a program with Kokkos 3.7 or later from its symbols. */
#ifndef KP_KOKKOS_VERSION_H
#define KP_KOKKOS_VERSION_H

#include <stdbool.h>

/* Whether the file at `path` is a program that holds or links a Kokkos which reads
 * KOKKOS_TOOLS_LIBS. False for any other file, for a stripped program, and without libelf. */
bool kp_program_reads_tools_libs(const char *path);

#endif
