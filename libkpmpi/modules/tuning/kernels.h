/* The kernels for which Kokkos has declared a team size, a tile or an occupancy, by label. They
 * last as long as the process. For one thread at a time. */
#ifndef KP_TUNED_KERNELS_H
#define KP_TUNED_KERNELS_H

#include "libkpmpi/modules/tuning/problems.h"

typedef struct {
  const kp_label *label;
  bool is_left_alone;  /* Kokkos must not ask for its values */
  bool has_context;    /* the program has given it inputs */
  kp_problem *problem; /* of its latest request */
} kp_tuned_kernel;

/* Takes Kokkos's version, such as "5.0.2". Until then no tile is tuned. */
void kp_tuned_kernels_note_version(const char *version);

/* Notes that the variable was declared inside the kernel, and returns the kernel. NULL if the
 * variable is not Kokkos's for that label, or when out of memory. */
kp_tuned_kernel *kp_tuned_kernel_declare(const kp_label *label, const char *variable);

/* The kernel with that label, or NULL if it has no such variable. */
kp_tuned_kernel *kp_tuned_kernel_of(const kp_label *label);

#endif
