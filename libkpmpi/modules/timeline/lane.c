#include "libkpmpi/modules/timeline/lane.h"

#include <errno.h>
#include <unistd.h>

#include "libkpmpi/base/clock.h"
#include "libkpmpi/base/futex.h"
#include "libkpmpi/base/pages.h"

enum {
  /* Three large rings and 127 small ones are 19 MiB. */
  LARGE_RING = 1 << 20,
  SMALL_RING = 128 << 10,
  /* The writer is woken each time that this part of a ring has been filled. */
  STRETCHES = 4,
  NAP_MS = 100,
  PATIENCE_MS = 5000,
};

static kp_lane *_Atomic lanes[KP_LANE_COUNT];
static _Atomic kp_timeline_end end;

static _Atomic uint32_t writer_wanted;
static _Atomic uint32_t chunks_written;

static void wake_writer(void) {
  if (!atomic_exchange(&writer_wanted, 1)) {
    kp_wake(&writer_wanted);
  }
}

static kp_lane *add_lane(uint32_t number) {
  bool shared = number >= KP_LANE_SHARED;
  size_t size = number == 0 || shared ? LARGE_RING : SMALL_RING;
  kp_lane *lane = kp_pages_take(sizeof *lane + size + KP_RECORD_MAX_SIZE);
  if (lane) {
    lane->size = size;
    lane->shared = shared;
    lanes[number] = lane;
  }
  return lane;
}

bool kp_lanes_open(void) { return add_lane(KP_LANE_SHARED) && add_lane(KP_LANE_DEVICE); }

kp_lane *kp_lane_for_thread(uint32_t thread) {
  /* A thread never changes its lane, or its records could be read out of order. */
  static kp_lane *chosen[KP_LANE_SHARED];
  if (thread >= KP_LANE_SHARED) {
    return lanes[KP_LANE_SHARED];
  }
  if (!chosen[thread]) {
    kp_lane *own = add_lane(thread);
    chosen[thread] = own ? own : lanes[KP_LANE_SHARED];
  }
  return chosen[thread];
}

kp_lane *kp_lane_at(uint32_t number) { return lanes[number]; }

void kp_lanes_stop(kp_timeline_end reason) {
  kp_timeline_end open = KP_TIMELINE_OPEN;
  atomic_compare_exchange_strong(&end, &open, reason);
  wake_writer();
}

kp_timeline_end kp_lanes_end(void) { return end; }

void kp_lanes_await_records(int milliseconds) {
  kp_sleep_while(&writer_wanted, 0, (uint64_t)milliseconds * KP_MILLISECOND);
  writer_wanted = 0;
}

void kp_lanes_announce_room(void) {
  chunks_written++;
  kp_wake(&chunks_written);
}

/* Waits until the lane's tail has reached `tail`, or recording has ended, which it does if nothing
 * is written for too long. A nap counts for no more than was asked, so that a job that was
 * suspended meanwhile does not blame the disk. */
static void await_tail(kp_lane *lane, uint64_t tail) {
  uint64_t waited = 0;
  for (uint32_t written = chunks_written; lane->tail < tail && !end; written = chunks_written) {
    uint64_t before = kp_clock_ns(CLOCK_MONOTONIC);
    wake_writer();
    kp_sleep_while(&chunks_written, written, NAP_MS * KP_MILLISECOND);
    uint64_t slept = kp_clock_ns(CLOCK_MONOTONIC) - before;
    waited += slept < NAP_MS * KP_MILLISECOND ? slept : NAP_MS * KP_MILLISECOND;
    waited = chunks_written == written ? waited : 0;
    if (waited >= PATIENCE_MS * KP_MILLISECOND) {
      kp_lanes_stop(KP_TIMELINE_STALLED);
    }
  }
}

static void write_record(kp_lane *lane, uint64_t head, const kp_lane_record *record) {
  uint8_t *out = kp_lane_place(lane, head);
  uint8_t *record_end =
      record->kind <= KP_RECORD_END && !record->bytes && !record->pointer
          ? kp_record_put_short(&lane->coder, out, record->kind == KP_RECORD_BEGIN, record->thread,
                                record->id, record->time)
          : NULL;
  kp_lane_commit(lane, head,
                 record_end ? record_end : kp_record_put_long(&lane->coder, out, record));
}

/* Returns 0 when the record is dealt with, or the tail to wait for if there is no room yet. */
static uint64_t try_put(kp_lane *lane, const kp_lane_record *record) {
  uint64_t head = KP_LOAD(lane->head);
  if (head >= lane->limit) {
    uint64_t limit = head + lane->size / STRETCHES;
    if (end) {
      lane->cut = end == KP_TIMELINE_STALLED;
      return 0;
    }
    if (limit + KP_RECORD_MAX_SIZE > lane->tail + lane->size) {
      return limit + KP_RECORD_MAX_SIZE - lane->size;
    }
    lane->limit = limit;
    if (head > 0) {
      wake_writer();
    }
  }
  write_record(lane, head, record);
  return 0;
}

static uint64_t try_put_shared(kp_lane *lane, const kp_lane_record *record) {
  int saved = errno;
  kp_lock_take(&lane->lock);
  uint64_t tail = try_put(lane, record);
  kp_lock_drop(&lane->lock);
  errno = saved;
  return tail;
}

/* Threads wait without the lock: spinning on it, many would keep the writer from the processor. */
void kp_lane_put(kp_lane *lane, const kp_lane_record *record) {
  for (uint64_t tail;
       (tail = lane->shared ? try_put_shared(lane, record) : try_put(lane, record));) {
    await_tail(lane, tail);
  }
}
