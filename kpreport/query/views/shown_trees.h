/* The two top-down trees, each as a new profile of which only the nodes are of use. They hold rows
 * of the kinds in sampled_rows.h, and the caller frees them. */
#ifndef KP_SHOWN_TREES_H
#define KP_SHOWN_TREES_H

#include "kpreport/query/sites/sites.h"
#include "kpreport/query/views/sampled_rows.h"

/* The recorded nodes with their numbers and self times, and beneath the root and each region rows
 * that share out that self time. NULL if the profile has neither samples nor gaps. With `filtered`,
 * the root's self time also holds what was filtered out, and that part gets no row. */
kp_profile *kp_tree_by_regions(const kp_profile *profile, kp_sites *sites, bool filtered);

/* The program's functions as they call each other, with the outermost kernels, copies, fences and
 * MPI calls as leaves. */
kp_profile *kp_tree_by_calls(const kp_profile *profile, kp_sites *sites, bool filtered);

/* What kp_tree_by_calls needs and the profile lacks, for a message; NULL if it has that. */
const char *kp_lacks_call_stacks(const kp_profile *profile);

#endif
