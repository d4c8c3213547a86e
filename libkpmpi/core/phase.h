/* Where the tool is in its life in this process: loaded, recording or finished. Options are not
 * final when Kokkos initialises the tool, so recording starts with the first hook after that.
 * run/lifecycle.c moves from one phase to the next. Everything here is async-signal-safe. */
#ifndef KP_PHASE_H
#define KP_PHASE_H

#include <stdatomic.h>
#include <stdbool.h>

#include "libkpmpi/base/clock.h"

typedef enum {
  KP_PHASE_UNLOADED,
  KP_PHASE_LOADED,
  KP_PHASE_STARTING,
  KP_PHASE_RECORDING,
  KP_PHASE_FINISHED,
  KP_PHASE_OFF, /* for good: after --kokkos-tools-help, in a forked child, or with no memory */
} kp_phase;

extern __attribute__((visibility("hidden"))) _Atomic kp_phase kp_current_phase;

static inline bool kp_is_recording(void) {
  return atomic_load_explicit(&kp_current_phase, memory_order_acquire) == KP_PHASE_RECORDING;
}

static inline bool kp_has_finished(void) {
  return atomic_load_explicit(&kp_current_phase, memory_order_acquire) >= KP_PHASE_FINISHED;
}

/* Notes that the calling process is the one being profiled. */
void kp_note_own_process(void);

/* Whether the calling process is a forked copy of the one being profiled. */
bool kp_in_forked_child(void);

/* Notes the moment at which recording ended. */
void kp_note_end_of_run(kp_moment moment);

/* The moment that a snapshot describes: now, or the end of the run if that has come. */
kp_moment kp_snapshot_moment(void);

#endif
