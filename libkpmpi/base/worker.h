/* Starts a thread of the library's own, with every signal blocked. */
#ifndef KP_WORKER_H
#define KP_WORKER_H

#include <pthread.h>
#include <stdbool.h>

/* `name` is at most 15 characters. The caller joins or detaches the thread. */
bool kp_worker_start(pthread_t *thread, const char *name, void *(*work)(void *), void *argument);

/* Gives the calling worker an empty table of descriptors of its own, so it can no longer print.
 * Those that it opens can neither take a number that the program expects, nor be closed by it, nor
 * reach its children. The table stays shared before Linux 5.9, and under a seccomp filter before
 * glibc 2.34. */
void kp_worker_leave_descriptors(void);

#endif
