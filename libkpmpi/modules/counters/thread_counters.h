/* The open counters of the process's threads. A thread that calls hooks reads its own. All others,
 * such as OpenMP's workers, do the work of the main thread's kernels, so that thread reads theirs.
 */
#ifndef KP_THREAD_COUNTERS_H
#define KP_THREAD_COUNTERS_H

#include "formats/model/counter_names.h"
#include "libkpmpi/modules/counters/events.h"

/* `events` must be static. Call this first, and on the main thread. */
void kp_thread_counters_start(const kp_perf_event *events, uint32_t count);

/* Sets growth[i] to what event i has gained since the calling thread's last call. For the main
 * thread that includes the workers. `state` is the caller's own pointer, NULL at first. */
void kp_thread_counters_read(void **state, bool is_main_thread,
                             kp_counter_reading growth[KP_MAX_COUNTERS]);

#endif
