/* What every hook does first when it cannot take the fast path. */
#ifndef KP_ENTER_H
#define KP_ENTER_H

#include "libkpmpi/record/modules.h"
#include "libkpmpi/record/stack.h"
#include "libkpmpi/run/lifecycle.h"

/* Starts recording if this is the first hook, and returns the thread's state, or NULL if the hook
 * is not to be recorded. */
static inline kp_thread *kp_hook_enter(void) {
  if (!kp_is_recording()) {
    kp_lifecycle_idle_hook();
  }
  kp_thread *thread = kp_stack_enter();
  if (thread && (KP_LOAD(thread->slow_reasons) & KP_POLLING)) {
    kp_modules_poll();
  }
  return thread;
}

/* The same for a hook that begins a kernel, copy or region, whose loss the run must show. */
static inline kp_thread *kp_hook_enter_work(void) {
  kp_thread *thread = kp_hook_enter();
  if (!thread) {
    kp_lifecycle_note_late_work();
  }
  return thread;
}

static inline const char *kp_or_empty(const char *label) { return label ? label : ""; }

#endif
