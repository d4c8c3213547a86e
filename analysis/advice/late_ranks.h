/* The findings that come from measured waiting: imbalance where one rank is late, and
 * moving-imbalance where the late rank changes. */
#ifndef KP_LATE_RANKS_H
#define KP_LATE_RANKS_H

#include "analysis/advice/rules.h"

/* Adds the findings on ranks that are late throughout. Returns false if there is none and no
 * measured waiting matters, so that only the totals can tell. `*waiting` is then the most that the
 * mean rank waits in MPI. */
bool kp_advise_late_ranks(kp_adviser *adviser, double *waiting);

/* What a sentence calls the work in a node: "Kernel", "Copy" and so on. */
const char *kp_noun_for_work(const kp_adviser *adviser, uint32_t node);

#endif
