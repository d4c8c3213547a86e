#include "libkpmpi/modules/samples/round.h"

#include "libkpmpi/base/clock.h"
#include "libkpmpi/core/phase.h"
#include "libkpmpi/modules/samples/calls.h"
#include "libkpmpi/modules/samples/stacks.h"
#include "libkpmpi/record/pause.h"

void kp_round_begin(kp_round *round) {
  /* The rate is that of the last second or so, since the system's clock may be steered. */
  static kp_moment older;
  static kp_moment newer;
  kp_moment now = kp_clock_now();
  if (!older.ticks) {
    older = newer = kp_clock_origin();
  }
  if (now.monotonic_ns - newer.monotonic_ns > KP_SECOND / 2) {
    older = newer;
    newer = now;
  }
  round->last_gap_ns = round->now_ns ? now.monotonic_ns - round->now_ns : 0;
  round->now_ns = now.monotonic_ns;
  round->now_ticks = now.ticks;
  round->ticks_per_ns =
      (double)(now.ticks - older.ticks) / (double)(now.monotonic_ns - older.monotonic_ns);
  kp_stacks_begin_round();
}

void kp_round_look_for_new_code(const kp_ring *ring) {
  for (uint64_t at = kp_ring_begin(ring), end = kp_ring_end(ring); at < end;) {
    kp_record record = kp_ring_read(ring, &at);
    if (record.type == KP_RECORD_NEW_CODE) {
      kp_stacks_note_new_code(&record);
    }
  }
}

uint64_t kp_round_ticks(const kp_round *round, uint64_t ns) {
  uint64_t age = ns < round->now_ns ? round->now_ns - ns : 0;
  return round->now_ticks - (uint64_t)((double)age * round->ticks_per_ns);
}

static bool was_recorded(uint64_t ticks) {
  return !kp_was_paused(ticks) && !(kp_has_finished() && ticks > kp_snapshot_moment().ticks);
}

const kp_node *kp_round_node(const kp_round *round, const kp_thread *thread, uint64_t ns) {
  uint64_t ticks = kp_round_ticks(round, ns);
  return was_recorded(ticks) ? kp_node_open_at(thread, ticks) : NULL;
}

void kp_round_count(kp_round *round, uint64_t ns, bool has_place) {
  if (has_place) {
    round->samples++;
  } else if (was_recorded(kp_round_ticks(round, ns))) {
    round->lost_samples++;
  }
}
