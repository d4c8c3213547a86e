/* Which node was open at a moment that has passed. Each thread logs its calls of a microsecond or
 * more as they end. A sample holds its thread up for longer than that, so a call that was sampled
 * is in the log, and the shortest calls cost nothing. */
#ifndef KP_CALL_LOG_H
#define KP_CALL_LOG_H

#include <sys/types.h>

#include "libkpmpi/record/thread.h"

/* In the module's `start`. False if there is no memory. */
bool kp_call_log_start(void);

/* The innermost node that the thread had open at the tick, or its base. NULL if the log no longer
 * reaches so far back. */
const kp_node *kp_node_open_at(const kp_thread *thread, uint64_t ticks);

/* How long the fullest log would last at the rate since the last time this was asked, which was
 * `elapsed_ns` ago. For one thread. */
uint64_t kp_call_log_reach(uint64_t elapsed_ns);

/* The state of the thread with that id, other than the main one; NULL if it has logged no call. */
const kp_thread *kp_recording_thread(pid_t id);

#endif
