/* The message of a failure, carried back to whoever can print it. The caller owns the kp_error. */
#ifndef KP_ERROR_H
#define KP_ERROR_H

#include <stdbool.h>

typedef struct {
  char text[1024];
} kp_error;

/* Sets the message as printf would print it. It may quote the message that it replaces. */
void kp_error_set(kp_error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Sets the message and yields false, for `return KP_FAIL(error, ...)`. */
#define KP_FAIL(error, ...) (kp_error_set((error), __VA_ARGS__), false)

#endif
