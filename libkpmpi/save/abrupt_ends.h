/* Stand-ins for the calls that end the program without running its exit handlers. */
#ifndef KP_ABRUPT_ENDS_H
#define KP_ABRUPT_ENDS_H

/* Call it once. Has _exit, _Exit, quick_exit and the exec family save the profile first. */
void kp_watch_abrupt_ends(void);

#endif
