/* The binaries that backtraces pass through, and the text of a backtrace (see docs/kpt-format.md),
 * which is the same wherever they are loaded. Safe from many threads. */
#ifndef KP_BINARIES_H
#define KP_BINARIES_H

#include <stdbool.h>

/* A frame takes at most a space, a binary's name, a plus and an offset. */
enum { KP_BINARY_NAME_LENGTH = 8, KP_FRAME_TEXT = KP_BINARY_NAME_LENGTH + 18 };

/* Forgets binaries that have been unloaded. True if that has ever happened. */
bool kp_binaries_refresh(void);

/* Writes up to `limit` frames, from the first that is outside this library, and notes each binary
 * for the rank's file. `out` holds limit * KP_FRAME_TEXT + 1 bytes. */
void kp_backtrace_text(char *out, void *const *frames, int count, int limit);

#endif
