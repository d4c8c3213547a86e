/* Compares the hosts' real-time clocks without a message. A file server such as NFS's stamps files
 * by its own clock, so each host can measure its distance from that clock. The first host leaves
 * its distance in the meeting, and the others compare theirs with it. */
#ifndef KP_FOLDER_CLOCK_H
#define KP_FOLDER_CLOCK_H

#include "libkpmpi/save/meeting.h"

/* For a host that has just joined the meeting. Returns the first host's clock less this host's, in
 * nanoseconds, or 0 if the file system does not show them to differ. */
int64_t kp_folder_clock_lead(kp_meeting *meeting);

/* Touches `path`. Returns the clock that stamps it less this host's, in nanoseconds, or 0 if they
 * are not shown to differ. */
int64_t kp_file_system_lead(const char *path);

#endif
