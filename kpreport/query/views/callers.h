/* The bottom-up outline of a run. A row that adds up several paths has only its mean in a merged
 * profile, so its spread over the ranks comes from a second pass over the rank files. */
#ifndef KP_CALLERS_H
#define KP_CALLERS_H

#include "analysis/outline.h"
#include "kpreport/load/selection.h"

/* Makes a new profile from another, as kp_sts_profile does. */
typedef kp_profile *kp_conversion(const kp_profile *profile);

/* Builds the outline of `merged`, which is the selection's profile after `convert` unless that is
 * NULL. False after printing an error. The caller frees the outline either way. */
bool kp_find_callers(kp_outline *outline, const kp_selection *selection, const kp_profile *merged,
                     kp_conversion *convert, kp_limits limits);

#endif
