/* Where records wait for the disk: a fixed number of rings, each filled by one thread at a time and
 * emptied by whoever holds the spool. Lanes last as long as the process. errno is kept. */
#ifndef KP_LANE_H
#define KP_LANE_H

#include <string.h>

#include "formats/kpt/timeline_items.h"
#include "formats/kpt/timeline_record.h"
#include "libkpmpi/base/lock.h"

/* Positions count bytes since the lane's start. */
typedef struct {
  _Atomic uint64_t head; /* always at the end of a record */
  uint64_t limit;        /* below it, a record is known to fit */
  uint64_t size;         /* of the ring; a power of two */
  bool shared;           /* records are put under `lock` */
  kp_lock lock;
  kp_record_coder coder;
  _Alignas(64) _Atomic uint64_t tail;
  atomic_bool cut;             /* it has dropped a record */
  _Alignas(64) uint8_t ring[]; /* with room behind it for the record that wraps around */
} kp_lane;

/* Makes the lanes that there must be. False when out of memory. */
bool kp_lanes_open(void);

/* The thread's own lane, or the shared one if there is none to be had. Only that thread asks. */
kp_lane *kp_lane_for_thread(uint32_t thread);

/* NULL if it was never used. Async-signal-safe, as are the next two. */
kp_lane *kp_lane_at(uint32_t number);

/* Ends recording, unless it has ended for another reason, and wakes the writer. */
void kp_lanes_stop(kp_timeline_end reason);
kp_timeline_end kp_lanes_end(void);

/* For the writer: sleeps until a lane is filling up, recording ends or the time has passed. */
void kp_lanes_await_records(int milliseconds);

/* After a chunk is written: wakes the threads that wait for room. Async-signal-safe. */
void kp_lanes_announce_room(void);

/* Waits for room if the ring is full. Once recording has ended, it drops the record. */
void kp_lane_put(kp_lane *lane, const kp_lane_record *record);

static inline uint8_t *kp_lane_place(kp_lane *lane, uint64_t position) {
  return lane->ring + (position & (lane->size - 1));
}

/* Publishes the record that was written from the place of `head` up to `end`. */
static inline void kp_lane_commit(kp_lane *lane, uint64_t head, const uint8_t *end) {
  const uint8_t *edge = lane->ring + lane->size;
  if (__builtin_expect(end > edge, 0)) {
    memcpy(lane->ring, edge, (size_t)(end - edge));
  }
  atomic_store_explicit(&lane->head, head + (uint64_t)(end - kp_lane_place(lane, head)),
                        memory_order_release);
}

/* The common case of kp_lane_put, or false. */
static inline bool kp_lane_put_short(kp_lane *lane, bool begin, uint32_t thread, uint32_t node,
                                     uint64_t ticks) {
  uint64_t head = KP_LOAD(lane->head);
  if (lane->shared || head >= lane->limit) {
    return false;
  }
  uint8_t *end =
      kp_record_put_short(&lane->coder, kp_lane_place(lane, head), begin, thread, node, ticks);
  if (end) {
    kp_lane_commit(lane, head, end);
  }
  return end != NULL;
}

#endif
