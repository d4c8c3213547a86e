#include "libkpmpi/base/lock.h"

#include "libkpmpi/base/clock.h"

enum { SPINS = 2000 };

bool kp_lock_within(kp_lock *lock, int milliseconds) {
  uint64_t deadline = 0;
  for (int tries = 0;; tries += tries < SPINS) {
    if (!KP_LOAD(lock->held) &&
        !atomic_exchange_explicit(&lock->held, true, memory_order_acquire)) {
      return true;
    }
    if (tries < SPINS) {
      continue;
    }
    uint64_t now = kp_clock_ns(CLOCK_MONOTONIC);
    deadline = deadline ? deadline : now + (uint64_t)milliseconds * KP_MILLISECOND;
    if (milliseconds >= 0 && now >= deadline) {
      return false;
    }
    kp_nap(20000);
  }
}
