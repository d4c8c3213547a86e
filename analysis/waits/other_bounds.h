/* The efficiency counts unsplit time as transfer. This gives the other end of its bounds. */
#ifndef KP_OTHER_BOUNDS_H
#define KP_OTHER_BOUNDS_H

#include "analysis/waits/efficiency.h"

/* The factors if all unsplit time is waiting. They are those of kp_efficiency_of unless that has
 * `is_bound`. */
kp_efficiency kp_other_bounds_of(const kp_profile *profile);

#endif
