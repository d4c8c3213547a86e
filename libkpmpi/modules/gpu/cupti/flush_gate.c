/* NVIDIA allows regular flushes on another thread, but CUPTI 13.0 can then crash in a launch, as it
 * writes the kernel's record (see "survival" in tests/bench/gpu.py). So no flush runs beside a call
 * that can add a record. Neither side waits without a bound, since a call may be waiting for a
 * kernel, and that kernel for another thread's call. */
#include <pthread.h>
#include <time.h>

#include "formats/base/hash.h"
#include "libkpmpi/base/futex.h"
#include "libkpmpi/modules/gpu/cupti/shim.h"

enum {
  PLACES = 256,
  NAP_NS = 20000,
  LONGEST_NAP_NS = 16 * NAP_NS,
  SLICE_NS = 1000000,
  /* How long a call waits for a flush to begin, at the first try, and for one to end. */
  FIRST_PATIENCE_NS = 2000000,
  PATIENCE_FOR_END_NS = 100000000,
  /* A call that lasts this long is waiting for the device, and not writing a record. The save for a
   * handled SIGTERM holds a call up for less, and that for a fatal signal waits for longer. */
  LONG_CALL_NS = 150000000,
  /* By this try, calls wait until any that is under way has become a long one. */
  LAST_TRY = 128,
};

enum { OPEN, CLOSING, CLOSED };
static _Atomic uint32_t gate;
static _Atomic uint64_t patience_for_beginning_ns;
static _Atomic pthread_t flusher;
static _Atomic uint64_t entered_at[PLACES]; /* of each call that is under way; 0 is a free place */

static void nap(uint64_t ns) { nanosleep(&(struct timespec){.tv_nsec = (long)ns}, NULL); }

/* Returns 0 if all are taken, and else one more than the index. */
static unsigned take_place(uint64_t now) {
  uint64_t first = kp_hash_mix((uintptr_t)pthread_self(), 0);
  for (unsigned probe = 0; probe < PLACES; probe++) {
    unsigned place = (unsigned)((first + probe) % PLACES);
    uint64_t free_place = 0;
    if (atomic_compare_exchange_strong(&entered_at[place], &free_place, now)) {
      return place + 1;
    }
  }
  return 0;
}

void kp_cupti_leave_gate(unsigned place) {
  if (place > 0 && place <= PLACES) {
    atomic_store_explicit(&entered_at[place - 1], 0, memory_order_release);
  }
}

/* A call that runs out of patience opens the gate for all. It counts its wait in slices, so as to
 * leave out the time for which a suspended or throttled process stood still, flush and all. */
static void await_change(uint32_t seen) {
  uint64_t patience = seen == CLOSING ? patience_for_beginning_ns : PATIENCE_FOR_END_NS;
  for (uint64_t waited = 0; gate == seen;) {
    if (waited >= patience) {
      atomic_compare_exchange_strong(&gate, &seen, OPEN);
      kp_wake(&gate);
      return;
    }
    uint64_t start = kp_cupti_clock_ns(CLOCK_MONOTONIC);
    kp_sleep_while(&gate, seen, SLICE_NS);
    uint64_t slept = kp_cupti_clock_ns(CLOCK_MONOTONIC) - start;
    waited += slept < SLICE_NS ? slept : SLICE_NS;
  }
}

unsigned kp_cupti_enter_gate(void) {
  for (;;) {
    unsigned place = take_place(kp_cupti_clock_ns(CLOCK_MONOTONIC));
    uint32_t seen = gate;
    if (seen == OPEN || pthread_equal(flusher, pthread_self())) {
      return place;
    }
    kp_cupti_leave_gate(place);
    await_change(seen);
  }
}

static bool has_call_since(uint64_t ns) {
  for (unsigned place = 0; place < PLACES; place++) {
    if (entered_at[place] > ns) {
      return true;
    }
  }
  return false;
}

static bool close_gate(uint64_t patience_ns) {
  patience_for_beginning_ns = patience_ns;
  gate = CLOSING;
  /* Even a long call gets a few naps to move on. It may have waited for a call that has just left,
   * or the whole process may have been stopped. */
  uint64_t long_ago = 0;
  for (uint64_t pause = NAP_NS; gate == CLOSING && has_call_since(long_ago);) {
    nap(pause);
    if (pause < LONGEST_NAP_NS) {
      pause *= 2;
    } else {
      long_ago = kp_cupti_clock_ns(CLOCK_MONOTONIC) - LONG_CALL_NS;
    }
  }
  uint32_t closing = CLOSING;
  return atomic_compare_exchange_strong(&gate, &closing, CLOSED);
}

/* The calls of several threads may overlap without a gap. So the 2nd, 4th, 8th and such tries in a
 * row hold calls for twice as long each, and to make up for that the others hold none. */
static uint64_t patience_of_try(unsigned number) {
  return (number & (number - 1)) == 0 ? (uint64_t)number * FIRST_PATIENCE_NS : 0;
}

void kp_cupti_flush(bool force) {
  static unsigned tries;
  flusher = pthread_self();
  tries = force ? LAST_TRY : tries % LAST_TRY + 1;
  bool is_closed = false;
  do {
    is_closed = close_gate(patience_of_try(tries));
  } while (force && !is_closed);
  if (is_closed) {
    cuptiActivityFlushAll(force ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
    tries = 0;
  }
  gate = OPEN;
  kp_wake(&gate);
}
