/* What a profile covers. One that kpmpi recorded covers everything; one that was read from another
 * tool's output may not, and code that compares profiles asks here instead of knowing the formats.
 * The answers survive a round trip through a JSON report. */
#ifndef KP_COVERAGE_H
#define KP_COVERAGE_H

#include "analysis/run_facts.h"
#include "formats/model/cell.h"

/* Whether the tree shows which region each kernel ran in. If not, the tree is a flat list of
 * kernels, and only the table of labels has the regions. */
static inline bool kp_has_call_paths(const kp_profile *profile) {
  return !kp_run_has_warning(profile, KP_FLAT_CODE);
}

/* Whether a region, copy, fence or count that the profile lacks really did not happen. Other tools
 * leave out whole kinds of nodes, and nodes below a threshold. None of them says how it timed. */
static inline bool kp_lists_every_node(const kp_profile *profile) {
  return kp_get(profile, KP_RUN_TIMING, 0) != KP_TIMING_UNKNOWN;
}

/* Whether the numbers of calls are of all ranks, rather than of one that stands in for them. */
static inline bool kp_counts_calls_on_all_ranks(const kp_profile *profile) {
  if (kp_lists_every_node(profile) || kp_row_count(profile, KP_TABLE_NODES) == 1) {
    return true;
  }
  return !(kp_get_stat(profile, KP_NODE_CALLS, KP_ROOT + 1).unknown & KP_UNKNOWN_MAX);
}

#endif
