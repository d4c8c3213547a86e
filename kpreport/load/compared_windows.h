/* Makes parts of runs fit to be compared. The edges of a window fall on bins, so it holds some
 * steps more in one run than in the next, and a slower run has fewer steps in the same seconds. */
#ifndef KP_COMPARED_WINDOWS_H
#define KP_COMPARED_WINDOWS_H

#include "analysis/line.h"
#include "formats/base/error.h"
#include "formats/model/profile.h"

/* It starts as zeros, and borrows the first run's name. */
typedef struct {
  const char *first_name;
  const char *first_content;
  kp_line note; /* for the report; empty if whole runs are compared */
} kp_compared_windows;

/* Scales a window's times to all the steps of its run, and makes its calls unknown. A whole run
 * stays as it is. False with an error if the profile is not of the same sort as the first. */
bool kp_prepare_window_to_compare(kp_compared_windows *windows, kp_profile *profile,
                                  const char *name, kp_error *error);

#endif
