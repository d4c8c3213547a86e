/* One event of a lane as bytes (docs/timeline.md). A record says only what differs from those
 * before it, so writer and reader each keep a coder for the lane; all zeros is its first state. */
#ifndef KP_TIMELINE_RECORD_H
#define KP_TIMELINE_RECORD_H

#include "formats/base/varint.h"
#include "formats/kpt/mpi_action.h"

typedef enum {
  KP_RECORD_BEGIN, /* the id is a node */
  KP_RECORD_END,
  KP_RECORD_MARK,
  KP_RECORD_ALLOCATE, /* the id is a group */
  KP_RECORD_FREE,
  KP_RECORD_SECTION_START, /* the id is a label */
  KP_RECORD_SECTION_STOP,
  KP_RECORD_DEVICE, /* a node; nanoseconds, a duration and device << 32 | stream */
  KP_RECORD_THREAD, /* these two only set the coder's state */
  KP_RECORD_JUMP,
  KP_RECORD_ACTION, /* inside an MPI call; it has an `action` in place of an id */
} kp_record_kind;

typedef struct {
  kp_record_kind kind;
  uint32_t thread;
  uint32_t id;
  uint64_t time;
  uint64_t bytes;
  uint64_t pointer;
  kp_mpi_action action;
} kp_lane_record;

enum { KP_RECORD_MAX_SIZE = 96, KP_RECORD_SLOTS = 64 };

/* A record starts with the time since the one before, above two bits for its form. */
enum { KP_FORM_END, KP_FORM_NEXT_NODE, KP_FORM_OTHER_NODE, KP_FORM_LONG, KP_FORM_BITS = 2 };

/* The long form goes on with the id, above these flags and four bits for the kind. */
enum { KP_LONG_KIND = 15, KP_LONG_BYTES = 16, KP_LONG_POINTER = 32, KP_LONG_BITS = 6 };

/* An MPI action's id is its kind, below a bit for each field that differs from the last action of
 * that kind. The differences follow. */
enum { KP_ACTION_KIND_BITS = 3, KP_ACTION_FIELDS = 5 };

typedef struct {
  uint64_t time;
  uint32_t thread;
  uint32_t node; /* the last that began */
  struct kp_record_slot {
    uint64_t bytes;
    uint64_t pointer;
  } slots[KP_RECORD_SLOTS];
  uint64_t actions[KP_ACTION_KINDS][KP_ACTION_FIELDS];
} kp_record_coder;

/* Writes any record in the long form, and returns the end. */
uint8_t *kp_record_put_long(kp_record_coder *coder, uint8_t *out, const kp_lane_record *record);

/* Writes a begin or end that has neither bytes nor a pointer, or returns NULL if it needs the long
 * form. */
static inline uint8_t *kp_record_put_short(kp_record_coder *coder, uint8_t *out, bool begin,
                                           uint32_t thread, uint32_t node, uint64_t time) {
  uint64_t step = time - coder->time;
  if (thread != coder->thread || step > UINT64_MAX >> KP_FORM_BITS) {
    return NULL;
  }
  coder->time = time;
  if (!begin) {
    return kp_varint_put(out, step << KP_FORM_BITS | KP_FORM_END);
  }
  int64_t distance = (int64_t)node - coder->node;
  coder->node = node;
  if (distance == 1) {
    return kp_varint_put(out, step << KP_FORM_BITS | KP_FORM_NEXT_NODE);
  }
  out = kp_varint_put(out, step << KP_FORM_BITS | KP_FORM_OTHER_NODE);
  return kp_varint_put(out, kp_zigzag(distance));
}

/* False, with in->bad set, if no whole record is there. An end's id is not meaningful. */
bool kp_record_get(kp_record_coder *coder, kp_cursor *in, kp_lane_record *record);

#endif
