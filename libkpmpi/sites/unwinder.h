/* Backtraces through libunwind, which is opened at the first use and kept from touching the
 * application's exceptions and descriptors. Safe from many threads; may change errno. */
#ifndef KP_UNWINDER_H
#define KP_UNWINDER_H

#include <stdbool.h>

/* Whether libunwind is there to be used. */
bool kp_unwinder_ready(void);

/* Return addresses, innermost first; returns how many. `code_unloaded` says that a library which
 * was part of an earlier backtrace is gone. */
int kp_unwind(void **frames, int limit, bool code_unloaded);

#endif
