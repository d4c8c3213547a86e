/* Sleeping until a word changes. Unlike a condition variable it may be used in a signal handler, is
 * no cancellation point, and does not follow the real-time clock. Both keep errno. */
#ifndef KP_FUTEX_H
#define KP_FUTEX_H

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "libkpmpi/base/clock.h"

static inline void kp_sleep_while(_Atomic uint32_t *word, uint32_t value, uint64_t nanoseconds) {
  int saved = errno;
  struct timespec span = {(time_t)(nanoseconds / KP_SECOND), (long)(nanoseconds % KP_SECOND)};
  syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, &span, NULL, 0);
  errno = saved;
}

static inline void kp_wake(_Atomic uint32_t *word) {
  int saved = errno;
  syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
  errno = saved;
}

#endif
