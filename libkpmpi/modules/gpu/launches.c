#include "libkpmpi/modules/gpu/launches.h"

#include "libkpmpi/base/lock.h"

/* An entry is one word: the launch in the upper half, then the origin, then these flags. */
enum { USED = 1, AWAITED = 2, SEVERAL = 4, ORIGIN_SHIFT = 3 };

static uint32_t launch_of(uint64_t entry) { return (uint32_t)(entry >> 32); }

/* Neighbouring ids share a cache line. The upper bits are folded in so that ids which rise in
 * steps of a power of two still reach every set. */
static _Atomic uint64_t *set_of(kp_launches *launches, uint32_t launch) {
  uint32_t line = launch / KP_LAUNCH_WAYS;
  return launches->sets[(line + (line >> KP_LAUNCH_SET_BITS)) % (1U << KP_LAUNCH_SET_BITS)];
}

/* The entry with the highest figure makes room for `launch`. */
static uint64_t expendability(uint64_t entry, uint32_t launch) {
  if (!(entry & USED)) {
    return UINT64_MAX - 1;
  }
  /* Signed, since another thread may already have noted a later launch. */
  int32_t age = (int32_t)(launch - launch_of(entry));
  if (age == 0) {
    return UINT64_MAX;
  }
  return (uint64_t) !(entry & AWAITED) << 32 | (uint32_t)(age < 0 ? -(int64_t)age : age);
}

void kp_launches_note(kp_launches *launches, uint32_t launch, uint32_t origin, kp_reports_due due) {
  static const uint32_t flags[] = {[KP_NO_REPORT_DUE] = USED,
                                   [KP_ONE_REPORT_DUE] = USED | AWAITED,
                                   [KP_SEVERAL_REPORTS_DUE] = USED | AWAITED | SEVERAL};
  _Atomic uint64_t *set = set_of(launches, launch);
  uint64_t entry = (uint64_t)launch << 32 | origin << ORIGIN_SHIFT | flags[due];
  for (;;) {
    int victim = 0;
    uint64_t old = 0;
    uint64_t highest = 0;
    for (int way = 0; way < KP_LAUNCH_WAYS; way++) {
      uint64_t found = KP_LOAD(set[way]);
      uint64_t figure = expendability(found, launch);
      if (figure > highest) {
        highest = figure;
        victim = way;
        old = found;
      }
    }
    if (atomic_compare_exchange_strong(&set[victim], &old, entry)) {
      return;
    }
  }
}

bool kp_launches_resolve(kp_launches *launches, uint32_t launch, uint32_t *origin) {
  _Atomic uint64_t *set = set_of(launches, launch);
  for (int way = 0; way < KP_LAUNCH_WAYS; way++) {
    uint64_t entry = atomic_load(&set[way]);
    if ((entry & USED) && launch_of(entry) == launch) {
      *origin = (uint32_t)entry >> ORIGIN_SHIFT;
      if (!(entry & SEVERAL)) {
        atomic_compare_exchange_strong(&set[way], &entry, entry & ~(uint64_t)AWAITED);
      }
      return true;
    }
  }
  return false;
}
