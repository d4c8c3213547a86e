#include "libkpmpi/record/reading.h"

#include "libkpmpi/core/phase.h"
#include "libkpmpi/record/pause.h"
#include "libkpmpi/record/thread.h"

/* The ticks of the open call so far. */
static uint64_t open_ticks(const kp_node *node, uint64_t start) {
  uint64_t end = kp_has_finished() ? kp_snapshot_moment().ticks : kp_ticks();
  uint64_t paused = kp_paused_ticks(end);
  uint64_t seen = KP_LOAD(node->thread->paused_seen);
  for (const kp_node *at = node; at; at = at->parent) {
    uint64_t ended = KP_LOAD(at->ended);
    if (ended && ended < end) {
      end = ended;
    }
  }
  if (!node->parent) {
    start += kp_ticks_cut_from_wall();
  } else if (paused > seen) {
    start += paused - seen;
  }
  return end > start ? end - start : 0;
}

kp_reading kp_node_read(const kp_node *node) {
  int64_t word = 0;
  kp_reading reading = {0};
  for (int tries = 0; tries == 0 || (tries < 8 && word != atomic_load(&node->ticks)); tries++) {
    word = atomic_load(&node->ticks);
    reading.start = atomic_load(&node->start);
  }
  reading.calls = KP_LOAD(node->calls);
  reading.open = word < 0 ? open_ticks(node, reading.start) : UINT64_MAX;
  reading.ticks = (uint64_t)word + (word < 0 ? reading.start + reading.open : 0);
  return reading;
}

uint64_t kp_node_longest(const kp_node *node) {
  uint64_t recent = atomic_load(&node->longest);
  uint64_t taken = atomic_load(&node->longest_taken);
  return recent > taken ? recent : taken;
}

/* The value is in its new place before it leaves the old one, so no reader misses it. */
uint64_t kp_node_take_longest(kp_node *node) {
  uint64_t recent = atomic_load(&node->longest);
  do {
    if (recent > KP_LOAD(node->longest_taken)) {
      atomic_store(&node->longest_taken, recent);
    }
  } while (recent > 0 && !atomic_compare_exchange_weak(&node->longest, &recent, 0));
  return recent;
}
