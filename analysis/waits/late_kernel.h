/* The host of a late rank waits for its GPU in whatever call comes next, so that call is only where
 * the lateness shows. This finds the kernel behind it. */
#ifndef KP_LATE_KERNEL_H
#define KP_LATE_KERNEL_H

#include "analysis/waits/late_work.h"

typedef struct {
  uint32_t node;    /* KP_NONE if there is none */
  double excess_ns; /* of its GPU time on the late rank over the mean */
  double error_ns;  /* of that, if the times are estimates; else 0 */
} kp_late_kernel;

/* The kernel or copy whose excess explains at least half of the waiting, beyond its error. */
kp_late_kernel kp_late_kernel_of(const kp_profile *profile, const kp_late_work *cause);

#endif
