/* The text and JSON layouts of the kokkos-tools space-time-stack profiler, for scripts that parse
 * them. Each is the same in every locale, and false when out of memory. */
#ifndef KP_STS_H
#define KP_STS_H

#include <stdio.h>

#include "formats/profile.h"

bool kp_print_sts(FILE *out, const kp_profile *profile, double threshold_pct);
bool kp_print_sts_json(FILE *out, const kp_profile *profile, double threshold_pct);

#endif
