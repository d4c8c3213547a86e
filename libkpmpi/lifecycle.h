/* The tool's life in a process: loaded, recording, finished. Options are not final when Kokkos
 * initialises the tool, so recording starts with the first hook after that. */
#ifndef KP_LIFECYCLE_H
#define KP_LIFECYCLE_H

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

/* Who started the tool. Without Kokkos, the program's exit is the run's proper end. */
typedef enum { KP_BY_KOKKOS, KP_BY_PROGRAM } kp_starter;

/* False if Kokkos has initialised the tool before, or the tool cannot run. */
bool kp_lifecycle_init(kp_starter starter);
void kp_lifecycle_arguments(int argc, char **argv);
void kp_lifecycle_help(void);
void kp_lifecycle_finalize(void);

/* Registered hooks are also called while Kokkos starts, which is no misuse. */
void kp_lifecycle_expect_early_hooks(void);

/* A hook that came while nothing was being recorded: starts recording, or notes the misuse. */
void kp_lifecycle_idle_hook(void);

/* The moment that a snapshot describes: now, or the end of the run. Async-signal-safe. */
kp_moment kp_lifecycle_moment(void);

/* Async-signal-safe. */
bool kp_in_forked_child(void);

#endif
