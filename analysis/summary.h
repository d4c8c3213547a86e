/* The reports that the library prints at the end of a run, and that kpreport can print again. Each
 * is the same in every locale, and false when out of memory. */
#ifndef KP_SUMMARY_H
#define KP_SUMMARY_H

#include <stdio.h>

#include "formats/model/profile.h"

/* At most 25 lines. `folder` is where the run's files are, for the command to run next, or NULL if
 * they could not be written. */
bool kp_print_summary(FILE *out, const kp_profile *profile, const char *folder);

#endif
