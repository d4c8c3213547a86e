/* Plays the schedule of snapshots through a day, and checks what a kill would lose at the worst
 * moment: just before each snapshot is on disk. */
#include "libkpmpi/save/schedule.c" /* NOLINT: the library exports none of it */

#include "tests/support/check.h"

/* Returns how many snapshots the first `duration` holds. */
static unsigned play(kp_schedule at, uint64_t duration) {
  unsigned count = 0;
  for (; at.age < duration; count++) {
    uint64_t previous = at.age;
    uint64_t gap = kp_time_to_next_snapshot(at);
    CHECK(gap > 0);
    at.age += gap;
    at.real_time += gap;
    uint64_t written = at.age + kp_time_to_write(at);
    CHECK(written - previous <= at.interval);
    CHECK(previous ? written - previous <= written / 4 : written <= KP_SECOND);
  }
  return count;
}

int main(void) {
  static const uint32_t sizes[] = {1, 6, 1024, 100000};
  for (uint64_t start = 0; start < 1000; start++) {
    uint32_t ranks = sizes[start % 4];
    kp_schedule at = {.real_time = 1700000000 * KP_SECOND + start * 987654321,
                      .interval = 300 * KP_SECOND,
                      .rank = ranks - 1,
                      .ranks = ranks};
    CHECK(play(at, 300 * KP_SECOND) <= 28);
    CHECK(play(at, 86400 * KP_SECOND) <= 28 + 310);
    at.interval = KP_SECOND / 2;
    play(at, 100 * KP_SECOND);
  }
  return 0;
}
