/* Reads the kernel's small text files without stdio or malloc. Async-signal-safe. */
#ifndef KP_SMALL_FILE_H
#define KP_SMALL_FILE_H

#include <stddef.h>
#include <stdint.h>

/* Reads what fits and ends it with a NUL. Returns its length, 0 if it cannot be read. */
size_t kp_read_small_file(const char *path, char *text, size_t size);

/* The number after the first `key` in the text, past any blanks; 0 if there is none. */
uint64_t kp_number_after(const char *text, const char *key);

#endif
