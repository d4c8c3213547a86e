/* The summary that the library prints at the end of a run. It is the same in every locale. */
#ifndef KP_SUMMARY_H
#define KP_SUMMARY_H

#include <stdio.h>

#include "formats/model/profile.h"

/* At most 25 lines. `folder` is where the run's files are, for the command to run next, or NULL if
 * they could not be written. False when out of memory. */
bool kp_print_summary(FILE *out, const kp_profile *profile, const char *folder);

#endif
