/* The binaries that backtraces pass through, and the text of a backtrace (see docs/kpt-format.md),
 * which is the same wherever they are loaded. For one thread at a time. */
#ifndef KP_BINARIES_H
#define KP_BINARIES_H

#include <stdbool.h>
#include <stdint.h>

/* A frame takes at most a space, a binary's name, a plus and an offset. */
enum { KP_BINARY_NAME_LENGTH = 8, KP_FRAME_TEXT = KP_BINARY_NAME_LENGTH + 18 };

/* Whether code has been unloaded since the last call; what was known of it is then forgotten. */
bool kp_binaries_refresh(void);

/* Writes the frames, from the first that is outside this library, and notes each binary
 * for the rank's file. `out` holds count * KP_FRAME_TEXT + 1 bytes. */
void kp_backtrace_text(char *out, const uintptr_t *frames, int count);

#endif
