/* What the library prints. A message is one write, so ranks do not mix their lines; it keeps errno,
 * raises no SIGPIPE, and is dropped if the program has closed the stream. */
#ifndef KP_SAY_H
#define KP_SAY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Notes what stdout and stderr are. */
void kp_say_start(void);

/* Notes this process's rank, for kp_say_once. */
void kp_say_set_rank(uint32_t rank);

/* "kpmpi: ...\n" on stderr, with control characters escaped. For what concerns this rank. */
void kp_say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The same on rank 0 only, for what every rank would say. */
void kp_say_once(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Async-signal-safe. kp_say_text takes a message; kp_print takes finished text for descriptor 1
 * or 2. */
void kp_say_text(const char *message);
void kp_print(int descriptor, const char *text, size_t length);

/* Writes all of it, or fails with errno set, without SIGPIPE or SIGXFSZ. Async-signal-safe. */
bool kp_write_all(int descriptor, const void *data, size_t size);

/* strerror in English, for a signal handler too. */
const char *kp_error_text(int error);

#endif
