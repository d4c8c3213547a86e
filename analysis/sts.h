/* The text and JSON layouts of the kokkos-tools space-time-stack profiler, for scripts that parse
 * them. Each is the same in every locale, and false when out of memory. */
#ifndef KP_STS_H
#define KP_STS_H

#include <stdio.h>

#include "analysis/outline.h"

/* Each leaves out the nodes below `threshold_pct` percent of wall time. */
bool kp_print_sts(FILE *out, const kp_profile *profile, double threshold_pct);
bool kp_print_sts_json(FILE *out, const kp_profile *profile, double threshold_pct);

/* The steps of kp_print_sts, for a caller that can improve the bottom-up outline in between.
 *
 * The tree as space-time-stack would have recorded it, in a new profile that the caller frees, or
 * NULL. Fences, MPI calls and marks are left to their parent's own time, GPU kernels have their
 * device time, and copies are named its way. */
kp_profile *kp_sts_profile(const kp_profile *profile);

/* `callers` is the bottom-up outline of `tree`, which is kp_sts_profile of `profile`. With NULL for
 * it, this prints the JSON layout. */
bool kp_print_sts_with(FILE *out, const kp_profile *profile, const kp_profile *tree,
                       const kp_outline *callers, double threshold_pct);

/* Space-time-stack's name for a memory space's family, such as "CUDA"; NULL if it knows none. */
const char *kp_sts_space_name(const char *space);

#endif
