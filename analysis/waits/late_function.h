/* Names the function behind waiting that was charged to host code. */
#ifndef KP_LATE_FUNCTION_H
#define KP_LATE_FUNCTION_H

#include "analysis/waits/late_work.h"

/* A line of that function, which belongs to `symbols`; NULL if the samples do not show which it is.
 * It sets `*failed` when out of memory. */
const kp_site *kp_late_function(const kp_profile *profile, const kp_sampled_time *sampled,
                                const kp_symbols *symbols, const kp_late_work *cause, bool *failed);

#endif
