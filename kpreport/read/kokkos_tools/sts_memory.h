/* The part of space-time-stack's report that gives each memory space's peak. */
#ifndef KP_STS_MEMORY_H
#define KP_STS_MEMORY_H

#include "kpreport/base/json_span.h"
#include "kpreport/read/kokkos_tools/sts_tree.h"

/* Only a report that sums up several ranks has this line. */
#define KP_STS_PEAK_RANK "MPI RANK WITH MAX MEMORY:"

/* Adds the spaces in the report, and what was live at their peaks, to the profile of a finished
 * tree. A report without them, or one in which several ranks mixed theirs, leaves them unknown. */
void kp_sts_read_memory(const kp_sts_tree *tree, kp_span report);

#endif
