/* Computes a profile's derived metrics from the recorded ones. This runs on each rank before ranks
 * are merged, which is what makes self times and the figures of labels exact over ranks.
 *
 * A metric's description says how it follows from its source:
 * - A node metric from another node metric adds the children's figures if its scope is the subtree,
 *   and otherwise subtracts them.
 * - A metric from another table sums the rows of that table that belong to its node, label or
 * space.
 */
#ifndef KP_DERIVE_H
#define KP_DERIVE_H

#include "formats/model/profile.h"

/* All of them, for a profile that is not merged. False when out of memory. */
bool kp_profile_derive(kp_profile *profile);

/* Only the table of labels, from the nodes' figures, self times included. It takes a merged profile
 * too, where a label on several paths keeps only its mean. */
bool kp_derive_labels(kp_profile *profile);

/* Only the root's self time, for a profile of either form whose source lacks it. */
void kp_derive_root_self(kp_profile *profile);

/* The main thread's time in kernels and copies, in MPI calls and in fences. Of each stat only the
 * sum over the ranks is set, and whether that is unknown. False when out of memory. */
typedef struct {
  kp_stat kernels;
  kp_stat mpi;
  kp_stat fences;
} kp_time_split;
bool kp_split_time(const kp_profile *profile, kp_time_split *split);

#endif
