/* Reads what space-time-stack writes: its report among the other output of a job, or its JSON.
 * Neither says how many ranks there were, so each fills a new profile of the merged form whose one
 * "rank" holds their means and maxima. Errors give the cause alone. */
#ifndef KP_SPACE_TIME_STACK_H
#define KP_SPACE_TIME_STACK_H

#include "formats/model/profile.h"
#include "kpreport/base/json_span.h"

#define KP_STS_JSON_KEY "space-time-stack-data"

bool kp_has_sts_report(const char *text, size_t size);

/* Of several reports, the last whole one is read. */
bool kp_read_sts_text(kp_profile *profile, const char *text, size_t size, kp_error *error);
bool kp_read_sts_json(kp_profile *profile, kp_span text, kp_error *error);

#endif
