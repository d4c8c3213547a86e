/* --focus and --ignore: keeps part of a profile's tree. */
#ifndef KP_FILTER_H
#define KP_FILTER_H

#include <regex.h>

#include "formats/model/profile.h"

/* A new profile, which the caller frees. Either pattern may be NULL;
 * each is searched in every label. What matches `ignore` goes, with all beneath it. With `focus`,
 * only what matches and all beneath it is kept, with the regions that lead to it. An ancestor's
 * time is that of what is kept; wall time stays. In a merged profile, what that leaves inexact is
 * marked unknown.
 *
 * A node that lost time no longer has figures for a single call: its KP_NODE_CALL_SQUARES is
 * KP_U128_MAX, which survives a merge. A rank's kernel, MPI, fence and GPU time is what is kept.
 * Memory and sections stay whole: where a table outlives its nodes, a row moves to the nearest node
 * that stays. In any other table a row goes with its node. */
kp_profile *kp_profile_filter(const kp_profile *profile, const regex_t *focus,
                              const regex_t *ignore);

/* Adds to `into` a row with the key that `row` has in `from`, but under `node`, and returns it. The
 * table must have the same number in both. */
uint32_t kp_copy_key(kp_profile *into, const kp_profile *from, kp_table table, uint32_t row,
                     uint32_t node);

/* Sets the ranks' kernel, MPI, fence and GPU time from the tree, after that has changed. In a
 * profile of several ranks they become unknown. */
void kp_set_rank_shares(kp_profile *profile);

#endif
