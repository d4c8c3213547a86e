/* When a rank takes its snapshots and writes them. The first comes within a second. After that, the
 * time from one snapshot until the next is on disk is at most a quarter of the run so far, and at
 * most CHECKPOINT. All times are in nanoseconds. */
#ifndef KP_SCHEDULE_H
#define KP_SCHEDULE_H

#include <stdint.h>

/* The moment of a snapshot, or with an age of 0 the start of the run. */
typedef struct {
  uint64_t age;       /* of the run */
  uint64_t real_time; /* on the clock that the ranks share */
  uint64_t interval;  /* CHECKPOINT, above 0 */
  uint32_t rank;
  uint32_t ranks;
} kp_schedule;

/* Snapshots fall on round moments of the shared clock, so ranks that started at about the same time
 * take them together, and a job in lockstep is held up once. */
uint64_t kp_time_to_next_snapshot(kp_schedule at);

/* The ranks then spread their writes out, to spare the file system. */
uint64_t kp_time_to_write(kp_schedule at);

#endif
