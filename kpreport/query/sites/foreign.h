/* Tells the code that a site is never in (Kokkos, its kernels library, the standard library, the
 * runtimes and kpmpi) from the application's. */
#ifndef KP_FOREIGN_H
#define KP_FOREIGN_H

#include "formats/model/stack.h"

/* Whose code the binary at `path` holds. */
kp_code kp_code_of_binary(const char *path);

/* Whether a function belongs to a runtime. `name` is a linker symbol, or a name qualified with
 * "::". `file` may be NULL. It decides where the name has no namespace: Kokkos keeps some functions
 * in the anonymous one, and minimal debug information leaves names unqualified. */
bool kp_foreign_function(const char *name, const char *file);

#endif
