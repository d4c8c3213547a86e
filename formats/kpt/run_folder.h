/* Names in the folder of a running job, through which kpreport speaks to its ranks. */
#ifndef KP_RUN_FOLDER_H
#define KP_RUN_FOLDER_H

/* A folder that a job of several ranks keeps for as long as it is unfinished. */
#define KP_MEETING_FOLDER ".meeting"

/* An empty file whose name starts so asks all ranks for a snapshot. It goes into the meeting, or
 * for a single process into the run's folder. Each request has a name of its own, and whoever made
 * it removes it. */
#define KP_REQUEST_PREFIX ".request-"

/* How often each host looks for requests. */
enum { KP_LOOK_INTERVAL_SECONDS = 3 };

#endif
