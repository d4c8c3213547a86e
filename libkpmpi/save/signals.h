/* Saves the profile when a signal would end the process. The program's own handler then runs as it
 * would have, or the default action is taken, so the exit status and the core dump are unchanged.
 */
#ifndef KP_SIGNALS_H
#define KP_SIGNALS_H

/* Starts or stops watching signals and _exit, as the SIGNALS option says. */
void kp_signals_configure(void);

/* Gives every signal the program's own action again. Async-signal-safe. */
void kp_signals_remove(void);

#endif
