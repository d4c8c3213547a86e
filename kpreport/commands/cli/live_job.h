/* What `watch` and `snapshot` share: finding a running job, asking it for a snapshot, and waiting
 * for the answer. Functions here print their own errors. */
#ifndef KP_LIVE_JOB_H
#define KP_LIVE_JOB_H

#include "kpreport/commands/cli/args.h"
#include "kpreport/query/live/look.h"

extern const kp_option kp_live_options[]; /* --timeout */

typedef struct {
  char *path; /* of the run's folder, or of its one file */
  kp_narrowing narrowing;
  double timeout_s;
  /* The rest is about the latest question. */
  kp_look before; /* what the folder held when it was asked */
  kp_look after;
  bool was_asked;
  kp_error obstacle; /* why not, unless the run is over */
  double waited_s;
} kp_live_job;

/* Finds the newest run at the command's path. Close the job whatever this returns. */
bool kp_live_job_open(kp_live_job *job, const kp_args *args);
void kp_live_job_close(kp_live_job *job);

/* Asks, and waits until all ranks have answered or the time is up. `after` is then the latest that
 * there is. False if the run cannot be read, or has saved nothing at all. */
bool kp_live_job_ask(kp_live_job *job);

void kp_sleep_seconds(double seconds);

#endif
