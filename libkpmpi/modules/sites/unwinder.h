/* Backtraces through libunwind, which is kept from touching the application's exceptions,
 * descriptors and heap. All of it may change errno, and saving the registers masks the
 * floating-point traps, so it must run inside kp_caller_state_save. */
#ifndef KP_UNWINDER_H
#define KP_UNWINDER_H

#include <stdbool.h>
#include <stdint.h>

enum { KP_MAX_FRAMES = 32 };

/* Opens libunwind at the first call, and says whether it can be used. Safe from many threads; the
 * others are for one thread at a time. */
bool kp_unwinder_ready(void);

/* Makes an id for return addresses, which come innermost first. */
typedef uint32_t kp_backtrace_namer(const uintptr_t *frames, int count);

/* The id of the caller's backtrace of up to `limit` frames. One that was seen lately is neither
 * unwound nor named again. */
uint32_t kp_backtrace_id(int limit, kp_backtrace_namer *name);

/* For when code has been unloaded. */
void kp_unwinder_forget(void);

#endif
