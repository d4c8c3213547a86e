/* A lock for short sections, cheap when nobody contends. All zeros is unlocked. A signal handler
 * may try it, since trying gives up. */
#ifndef KP_LOCK_H
#define KP_LOCK_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
  atomic_bool held;
} kp_lock;

/* Waits at most `milliseconds`, or for ever if that is negative. Async-signal-safe. */
bool kp_lock_within(kp_lock *lock, int milliseconds);

static inline void kp_lock_take(kp_lock *lock) {
  if (__builtin_expect(atomic_exchange_explicit(&lock->held, true, memory_order_acquire), 0)) {
    kp_lock_within(lock, -1);
  }
}

static inline void kp_lock_drop(kp_lock *lock) {
  atomic_store_explicit(&lock->held, false, memory_order_release);
}

/* For figures that one thread writes and a snapshot reads: plain moves that may not be torn. */
#define KP_LOAD(place) atomic_load_explicit(&(place), memory_order_relaxed)
#define KP_STORE(place, value) atomic_store_explicit(&(place), (value), memory_order_relaxed)
#define KP_ADD(place, value) KP_STORE(place, KP_LOAD(place) + (value))

#endif
