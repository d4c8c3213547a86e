/* The causes of waiting, with the names of their host functions. */
#ifndef KP_QUERY_LATE_WORK_H
#define KP_QUERY_LATE_WORK_H

#include "analysis/waits/late_work.h"
#include "kpreport/query/sites/sites.h"

/* Below this share of the wall time, a cause is mostly the machine's jitter. */
#define KP_LEAST_CAUSE_PCT 0.5

/* Those of at least that share of the wall time. The caller frees `items`, and the resolver must
 * outlive them. */
kp_late_works kp_late_work_of(const kp_profile *profile, kp_sites *sites, double least_pct);

#endif
