/* Cuts a profile down to some bins of its series. */
#ifndef KP_LOAD_WINDOW_H
#define KP_LOAD_WINDOW_H

#include "kpreport/load/span.h"

/* A new profile, which the caller frees, of one rank or of merged ranks as `profile` is.
 *
 * It has the calls, times and longest calls of the nodes that ran in the span, and those rows of
 * the series. Children that have no series are summed as [other]. What the series cannot give is
 * marked unknown, and the tables and metrics of modules are left out. */
kp_profile *kp_profile_window(const kp_profile *profile, const kp_bin_span *span);

/* Marks the calls of those [other] nodes as unknown, and those of nodes that lack some ranks'
 * calls. Call it once the ranks are merged. */
void kp_window_finish(kp_profile *window, const kp_bin_span *span);

#endif
