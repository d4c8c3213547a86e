/* The bottom-up outline of a selection, exact wherever there are rank files. */
#ifndef KP_CALLERS_H
#define KP_CALLERS_H

#include "analysis/outline.h"
#include "kpreport/commands/cli/selection.h"

/* Makes a new profile from another, as kp_sts_tree does. */
typedef kp_profile *kp_conversion(const kp_profile *profile);

/* `profile` is what the selection loaded, after `convert` unless that is NULL. Rows that add up
 * several paths get their spread over ranks from a second pass over the rank files. False after
 * printing an error; the caller frees the outline either way. */
bool kp_find_callers(kp_outline *outline, const kp_selection *selection, const kp_profile *profile,
                     kp_conversion *convert, kp_limits limits);

#endif
