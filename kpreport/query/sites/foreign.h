/* Tells the code that a site is never in (Kokkos, its kernels library, the standard library, the
 * runtimes and kpmpi) from the application's. */
#ifndef KP_FOREIGN_H
#define KP_FOREIGN_H

#include <stdbool.h>

bool kp_foreign_binary(const char *path);

/* `name` is a linker symbol, or a name qualified with "::". `file` may be NULL; it decides for
 * names that minimal debug information leaves unqualified. */
bool kp_foreign_function(const char *name, const char *file);

#endif
