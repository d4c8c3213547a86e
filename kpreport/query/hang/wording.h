/* Stalled ranks and the cause of their hang, in words. */
#ifndef KP_HANG_WORDING_H
#define KP_HANG_WORDING_H

#include "analysis/line.h"
#include "kpreport/query/hang/cause.h"
#include "kpreport/query/sites/sites.h"

/* Where the rank is, as "in solve/MPI_Recv at halo.cpp:31". */
kp_line kp_describe_place(const kp_rank_states *states, kp_sites *sites, uint32_t rank);

/* A few sentences. */
kp_line kp_describe_cause(const kp_rank_states *states, kp_sites *sites,
                          const kp_hang_cause *cause);

/* What to do about it; a constant. */
const char *kp_remedy_for(const kp_hang_cause *cause);

#endif
