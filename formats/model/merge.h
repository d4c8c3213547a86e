/* The one merge, used by the MPI reduction and by kpreport alike. */
#ifndef KP_MERGE_H
#define KP_MERGE_H

#include "formats/model/profile.h"

/* Adds the ranks of `from` to `into`, which must share none of them. Below the limits on rows and
 * labels the order of merging changes only the order of rows; past them new rows join an [other]
 * row, and sums stay exact. On false (out of memory), `into` is fit only to be freed. */
bool kp_profile_merge(kp_profile *into, const kp_profile *from);

#endif
