/* The libraries whose frames are never the place to look: Kokkos, MPI, OpenMP, the GPU's runtime,
 * the standard libraries and kpmpi. */
#ifndef KP_RUNTIMES_H
#define KP_RUNTIMES_H

#include <stdbool.h>

/* Whether the binary at `path` is one of them. It does not allocate. */
bool kp_binary_is_runtime(const char *path);

/* Whether it is the library of kpmpi, or one of its shims. */
bool kp_binary_is_kpmpi(const char *path);

#endif
