/* Inside the loader: reads rank files on all cores. */
#ifndef KP_MERGE_RANKS_H
#define KP_MERGE_RANKS_H

#include "kpreport/load/loading.h"

/* Merges the rank files that are wanted and not yet read into the total, and notes those that fail.
 * The result does not depend on the number of cores. */
void kp_merge_rank_files(kp_loading *loading);

#endif
