/* The folder of a job that may still be running: finding it, and leaving a request for a snapshot
 * in it (formats/kpt/run_folder.h). */
#ifndef KP_LIVE_FOLDER_H
#define KP_LIVE_FOLDER_H

#include "formats/base/error.h"

/* The folder of the newest run at `path`, also if that run has saved nothing yet. `path` may be
 * NULL for kp_output_folder. Where there is no such folder, as for a report, the result is the
 * run's file. The caller frees it. NULL with an error if there is no run. */
char *kp_find_live_run(const char *path, kp_error *error);

/* Whether `path` is a folder into which no profile has been saved. */
bool kp_folder_is_blank(const char *path);

/* Leaves a request in the folder, which lasts until it is withdrawn or a signal ends kpreport.
 * There is one at a time. False with an error if it cannot be written. */
bool kp_request_snapshot(const char *folder, kp_error *error);
void kp_withdraw_request(void);

#endif
