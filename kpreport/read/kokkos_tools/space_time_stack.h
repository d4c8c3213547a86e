/* Reads what space-time-stack writes: its reports among the other output of a job, or its JSON.
 * With MPI it writes one report that does not say how many ranks there were, which gives a merged
 * profile whose one "rank" holds their means and maxima. Without MPI each rank writes its own. */
#ifndef KP_SPACE_TIME_STACK_H
#define KP_SPACE_TIME_STACK_H

#include "formats/model/profile.h"
#include "kpreport/base/json_span.h"

#define KP_STS_JSON_KEY "space-time-stack-data"

bool kp_has_sts_report(kp_span text);

/* The reports in a job's log, as kp_read_job_log reads them. */
kp_profile *kp_read_sts_log(kp_span text, const kp_head *head, kp_error *error);

/* Fills a new profile, or returns false with the cause. */
bool kp_read_sts_json(kp_profile *profile, kp_span text, kp_error *error);

#endif
