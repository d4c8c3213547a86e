/* What the end of a run prints and exports, besides the profile's own files. */
#ifndef KP_RUN_REPORT_H
#define KP_RUN_REPORT_H

#include "formats/model/profile.h"

/* Prints the summary that SUMMARY chooses, and writes noname.json if KOKKOS_PROFILE_EXPORT_JSON
 * asks for it. One rank of a run calls it. `folder` is where the run's files are, or NULL if none
 * could be written. The profile stays the caller's. */
void kp_report_run(const kp_profile *profile, const char *folder);

#endif
