/* Saves the profile on a fatal signal, once for each signal, and then steps aside: the action from
 * before is put back and the signal comes again, so that the application's handler, the exit status
 * and the core dump are what they would have been. */
#ifndef KP_SIGNALS_H
#define KP_SIGNALS_H

/* Installs or removes the handlers, as the SIGNALS option says. */
void kp_signals_configure(void);

/* Puts back each action that nobody has replaced since. Async-signal-safe. */
void kp_signals_remove(void);

/* Lends the calling thread a stack for handling its stack overflow, unless it has one. *stack keeps
 * the memory for the next thread. */
void kp_signals_enter_thread(void **stack);
void kp_signals_leave_thread(void **stack);

#endif
