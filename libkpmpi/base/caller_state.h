/* Keeps the tool's own work from showing in the thread that called it. Put the pair around every
 * slow path that may do floating-point arithmetic, use the loader, or enter another library:
 *
 *   kp_caller_state caller = kp_caller_state_save();
 *   ...
 *   kp_caller_state_restore(&caller);
 *
 * In between, no floating-point exception traps, rounding is to nearest, and the thread cannot be
 * cancelled. Afterwards the floating-point modes and flags, errno and a pending dlerror are as they
 * were. Pairs nest, and a signal handler may use one. A pair takes up to 0.3 microseconds, so it is
 * not for code that runs at every hook. The program's own code and chained tools must run outside
 * it. */
#ifndef KP_CALLER_STATE_H
#define KP_CALLER_STATE_H

#include <fenv.h>
#include <stdbool.h>

typedef struct {
  fenv_t floating_point; /* unless the next two say it all */
  bool is_sse_only;
  unsigned sse_register;
  void *loader_error;
  int error_number;
  int cancel_state;
} kp_caller_state;

/* Returns the calling thread's state, and gives the thread a clean one. */
kp_caller_state kp_caller_state_save(void);

/* Puts back what the same thread has saved. */
void kp_caller_state_restore(const kp_caller_state *caller);

#endif
