/* Finds a tool's reports among the other output of a job, and makes one profile of them. */
#ifndef KP_JOB_LOG_H
#define KP_JOB_LOG_H

#include "formats/model/profile.h"
#include "kpreport/base/json_span.h"

/* How to find and read one tool's report. The texts stand at the start of a line of the tool's. */
typedef struct {
  const char *tool;     /* its name in messages */
  const char *begin;    /* in a report's first line; NULL if there is no such line */
  const char *once;     /* in every report, exactly once */
  const char *end;      /* in a report's last line */
  const char *greeting; /* in what each process prints when it starts; or NULL */
  /* Fills a new profile from one report, or returns false with an error. The profile's head says
   * which rank it is, or has a `run_ranks` of 0 if it is the only report. */
  bool (*read)(kp_profile *profile, kp_span report, kp_error *error);
} kp_log_format;

/* Reports that are known to come from the ranks of one job are merged. Of other reports the last
 * whole one is read, with a warning. The caller frees the profile. NULL with an error. */
kp_profile *kp_read_job_log(const kp_log_format *format, kp_span log, const kp_head *head,
                            kp_error *error);

#endif
