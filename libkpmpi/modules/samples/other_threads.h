/* Samples the threads beside the main one, such as OpenMP's. A thread gets a ring once it has used
 * some CPU time, so the idle ones of MPI and CUDA cost nothing. */
#ifndef KP_SAMPLED_OTHER_THREADS_H
#define KP_SAMPLED_OTHER_THREADS_H

#include "libkpmpi/modules/samples/round.h"

/* Only for the sampler's thread: opens rings for new threads and closes those of ended ones, if it
 * is time to look. It takes `lock`, which guards the functions below, but not for long. */
void kp_other_threads_update(pid_t main_thread, uint64_t period_ns, kp_lock *lock);

/* The two steps of a round. */
void kp_other_threads_look_for_new_code(void);
void kp_other_threads_read(kp_round *round);

/* Only for the sampler's thread, after the last round. */
void kp_other_threads_close(void);

#endif
