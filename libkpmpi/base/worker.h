/* Starts a thread of the library's own, with every signal blocked. */
#ifndef KP_WORKER_H
#define KP_WORKER_H

#include <pthread.h>
#include <stdbool.h>

/* `name` is at most 15 characters. The caller joins or detaches the thread. */
bool kp_worker_start(pthread_t *thread, const char *name, void *(*work)(void *), void *argument);

#endif
