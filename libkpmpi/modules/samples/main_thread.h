/* Accounts for the main thread's wall time. Its ring tells exactly when it ran, waited for a core
 * and was blocked, and the samples tell where. For one thread at a time. */
#ifndef KP_SAMPLED_MAIN_THREAD_H
#define KP_SAMPLED_MAIN_THREAD_H

#include "libkpmpi/modules/samples/round.h"

/* On the main thread, in the module's `start`. Returns the thread's id. */
pid_t kp_main_thread_start(void);

/* Reads the ring up to the round's time. Returns whether the thread has lately been blocked for
 * short times, whose stacks are found only by frequent rounds. */
bool kp_main_thread_read(kp_ring *ring, kp_round *round);

/* Sets the rank's figures, for a snapshot. */
void kp_main_thread_publish(void);

#endif
