/* Runs a command so that its caller can hardly tell that kpreport stands in between. */
#ifndef KP_CHILD_H
#define KP_CHILD_H

#include <stdbool.h>

/* Runs the command, whose words end with NULL, and waits for it. It gets each signal that kpreport
 * gets, once. Returns false with errno set if it could not be started, and else gives its wait
 * status. Signals stay blocked, so that kp_end_like can follow. */
bool kp_run_child(const char *const *command, int *status);

/* Ends kpreport by the signal that ended the command, or else returns its exit status. */
int kp_end_like(int status);

#endif
