/* Reads a JSON report back into a profile. Keys and nodes may come in any order, unknown keys are
 * skipped, and figures that the report lacks are marked unknown. */
#ifndef KP_REPORT_READ_H
#define KP_REPORT_READ_H

#include "formats/model/profile.h"
#include "kpreport/base/json_span.h"

/* Fills a new profile of the merged form. The error gives the line and the cause. */
bool kp_report_read(kp_profile *profile, kp_span text, kp_error *error);

/* The start in a report's "run", in nanoseconds since 1970; 0 if it has none. */
uint64_t kp_report_started(kp_span run);

#endif
