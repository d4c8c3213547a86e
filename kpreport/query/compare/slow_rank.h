/* Which rank a slowdown is on. */
#ifndef KP_SLOW_RANK_H
#define KP_SLOW_RANK_H

#include "kpreport/query/compare/aligned_runs.h"

/* The rank that slowed, if only one did; else KP_NONE. */
uint32_t kp_lone_rank(const kp_aligned_runs *aligned, kp_measure measure, uint32_t item);

/* The rank that most new runs name as slowest, or as fastest; else KP_NONE. */
uint32_t kp_usual_rank(const kp_aligned_runs *aligned, kp_measure measure, uint32_t item,
                       bool slowest);

#endif
