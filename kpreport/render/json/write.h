/* Writes the JSON report (docs/json-report.md). Every list is sorted, so the bytes do not depend on
 * how the profile was merged. */
#ifndef KP_REPORT_WRITE_H
#define KP_REPORT_WRITE_H

#include <stdio.h>

#include "formats/model/profile.h"

/* Failed writes show in the stream's error flag. */
void kp_report_write(FILE *out, const kp_profile *profile);

#endif
