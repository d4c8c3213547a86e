/* What the operating system says of the rank since recording began: its CPU time, how often it was
 * preempted, and how long the thread that started Kokkos waited for a core. */
#ifndef KP_SCHEDULER_H
#define KP_SCHEDULER_H

/* Declares the rank's metrics and notes their start. Call it on the thread that started Kokkos. */
void kp_scheduler_start(void);

/* Brings the metrics up to date. Async-signal-safe, and for any thread. */
void kp_scheduler_publish(void);

#endif
