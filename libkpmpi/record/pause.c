#include "libkpmpi/record/pause.h"

#include "libkpmpi/base/clock.h"
#include "libkpmpi/record/thread.h"

/* As in a node: the total so far, less the start of a pause that is under way. */
static _Atomic int64_t ticks;

static _Atomic uint64_t cut_from_wall;

/* The ticks at which the latest pauses began and ended, in turn. */
enum { CHANGES = 1024 };
static _Atomic uint64_t changes[CHANGES];
static _Atomic uint64_t change_count;

bool kp_was_paused(uint64_t moment) {
  uint64_t count = atomic_load(&change_count);
  uint64_t oldest = count > CHANGES ? count - CHANGES : 0;
  while (count > oldest && atomic_load(&changes[(count - 1) % CHANGES]) > moment) {
    count--;
  }
  return count % 2 == 1;
}

void kp_pause_cut_from_wall(uint64_t waited) { atomic_fetch_add(&cut_from_wall, waited); }

uint64_t kp_ticks_cut_from_wall(void) { return atomic_load(&cut_from_wall); }

bool kp_is_paused(void) { return atomic_load(&ticks) < 0; }

uint64_t kp_paused_ticks(uint64_t now) {
  int64_t total = atomic_load(&ticks);
  total += total < 0 ? (int64_t)now : 0;
  return total > 0 ? (uint64_t)total : 0;
}

void kp_pause_set(bool paused) {
  int64_t now = (int64_t)kp_ticks();
  int64_t total = atomic_load(&ticks);
  while ((total < 0) != paused &&
         !atomic_compare_exchange_weak(&ticks, &total, paused ? total - now : total + now)) {
  }
  if ((total < 0) != paused) {
    atomic_store(&changes[atomic_fetch_add(&change_count, 1) % CHANGES], (uint64_t)now);
  }
  kp_threads_set_slow_path(KP_PAUSE_CHANGED, true);
}
