/* Reads a timeline's records a round at a time, merging its lanes in order of time and turning
 * ticks into nanoseconds since its start. It trusts no byte, and holds little more than one round.
 */
#ifndef KP_TIMELINE_ROUNDS_H
#define KP_TIMELINE_ROUNDS_H

#include "formats/kpt/timeline_record.h"
#include "kpreport/read/timeline/names.h"
#include "kpreport/read/timeline/source.h"

typedef struct {
  kp_buffer bytes;
  size_t read;
  kp_record_coder coder;
  kp_lane_record next;
  bool has_next;
  bool cut;
} kp_lane_reader;

typedef struct {
  uint64_t ticks;
  uint64_t ns; /* since the start */
} kp_anchor;

typedef struct {
  kp_timeline_names names;
  kp_timeline_end end; /* final once there are no more records */
  uint64_t reached;    /* the time up to which records have been read */

  kp_timeline_source source;
  kp_buffer inflated;
  kp_cursor payload;
  uint64_t serial; /* of the next chunk */
  bool started;
  bool in_round;
  bool over;
  uint64_t start_ns; /* on the writer's monotonic clock */
  kp_anchor first;
  kp_anchor previous;
  kp_anchor latest;
  size_t held; /* bytes in all lanes */
  uint32_t busy_count;
  uint8_t busy[KP_LANE_COUNT]; /* the threads' lanes that have a next record */
  kp_lane_reader lanes[KP_LANE_COUNT];
} kp_rounds;

/* `rounds` is all zeros. */
void kp_rounds_open(kp_rounds *rounds, kp_timeline_source source);
void kp_rounds_free(kp_rounds *rounds);

/* False when there are no more. Device records come late, and so may one whose thread was
 * interrupted; ids are still the file's. */
bool kp_rounds_next(kp_rounds *rounds, kp_lane_record *record);

/* Ends the timeline at what has been read, since it goes on with something impossible. */
void kp_rounds_reject(kp_rounds *rounds);

#endif
