/* Computes the derived metrics of formats/model/schema.h from the recorded ones. It runs on each
 * rank before ranks are merged, which is what makes self times and per-label figures exact over
 * ranks.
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

#endif
