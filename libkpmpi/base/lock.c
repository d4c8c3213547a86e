#include "libkpmpi/base/lock.h"

#include "libkpmpi/base/clock.h"

enum { SPINS = 2000 };

static bool try_to_take(kp_lock *lock) {
  return !KP_LOAD(lock->held) && !atomic_exchange_explicit(&lock->held, true, memory_order_acquire);
}

bool kp_lock_within(kp_lock *lock, int milliseconds) {
  for (int spins = 0; spins < SPINS; spins++) {
    if (try_to_take(lock)) {
      return true;
    }
  }
  uint64_t deadline = kp_clock_ns(CLOCK_MONOTONIC) + (uint64_t)milliseconds * KP_MILLISECOND;
  while (!try_to_take(lock)) {
    if (milliseconds >= 0 && kp_clock_ns(CLOCK_MONOTONIC) >= deadline) {
      return false;
    }
    kp_nap(20000);
  }
  return true;
}
