#include "libkpmpi/record/pause.h"

#include "libkpmpi/base/clock.h"
#include "libkpmpi/record/thread.h"

/* As in a node: the total so far, less the start of a pause that is under way. */
static _Atomic int64_t ticks;

static _Atomic uint64_t cut_from_wall;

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
  kp_threads_set_slow_path(KP_PAUSE_CHANGED, true);
}
