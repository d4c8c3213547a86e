/* What the readers of all rings share in one round of reading them. For one thread at a time. */
#ifndef KP_SAMPLE_ROUND_H
#define KP_SAMPLE_ROUND_H

#include "libkpmpi/modules/samples/ring.h"
#include "libkpmpi/record/thread.h"

typedef struct {
  uint64_t period_ns;
  uint64_t longest_gap_ns; /* between two rounds */
  uint64_t last_gap_ns;    /* since the round before; 0 in the first */
  uint64_t now_ns; /* when the round began, on CLOCK_MONOTONIC; later records wait for the next */
  uint64_t now_ticks;
  double ticks_per_ns;
  uint64_t samples; /* these two count on from round to round */
  uint64_t lost_samples;
} kp_round;

/* Sets the round's time. */
void kp_round_begin(kp_round *round);

/* Passes on the ring's news of loaded code. It comes before any sample of any ring is read. */
void kp_round_look_for_new_code(const kp_ring *ring);

/* A record's time on the recorder's clock. */
uint64_t kp_round_ticks(const kp_round *round, uint64_t ns);

/* The node that the thread had open then. NULL if recording was paused or over, or if that is not
 * known. */
const kp_node *kp_round_node(const kp_round *round, const kp_thread *thread, uint64_t ns);

/* Counts a sample of that time, as lost if it has found no place although recording was on. */
void kp_round_count(kp_round *round, uint64_t ns, bool has_place);

#endif
