/* Names the function behind waiting that was charged to host code. */
#ifndef KP_LATE_FUNCTION_H
#define KP_LATE_FUNCTION_H

#include "analysis/sampled_time.h"

typedef struct {
  uint32_t node;
  uint32_t rank;  /* KP_NONE if the late rank changes */
  double wait_ns; /* of the mean rank */
} kp_host_delay;

/* A line of that function, which belongs to `symbols`; NULL if the samples do not show which it is.
 * It sets `*failed` when out of memory. */
const kp_site *kp_late_function(const kp_profile *profile, const kp_sampled_time *sampled,
                                const kp_symbols *symbols, const kp_host_delay *cause,
                                bool *failed);

#endif
