/* The chunks that hold a timeline, and the items inside them (docs/timeline.md). These numbers
 * reach files, so they are never changed or reused. */
#ifndef KP_TIMELINE_ITEMS_H
#define KP_TIMELINE_ITEMS_H

#include "formats/kpt/chunk.h"

#define KP_CHUNK_TIMELINE KP_CHUNK_TYPE('T', 'I', 'M', 'E')
#define KP_CHUNK_OFFSET KP_CHUNK_TYPE('S', 'Y', 'N', 'C')

typedef enum {
  KP_ITEM_START = 1, /* ticks, monotonic and real nanoseconds of one moment */
  KP_ITEM_LABEL,     /* its text */
  KP_ITEM_NODE,      /* parent, label, kind */
  KP_ITEM_GROUP,     /* node, label, the label of its space */
  KP_ITEM_RECORDS,   /* a lane, and the next bytes of its records */
  KP_ITEM_CUT,       /* a lane whose later records are lost */
  KP_ITEM_ROUND,     /* ticks and monotonic nanoseconds up to which all lanes are written */
  KP_ITEM_LAST,      /* the same for the last round, and a kp_timeline_end */
} kp_timeline_item;

/* A lane is one stream of records. The lowest-numbered threads have one each. */
enum { KP_LANE_SHARED = 128, KP_LANE_DEVICE, KP_LANE_COUNT };

typedef enum {
  KP_TIMELINE_OPEN, /* still being written, or its process died */
  KP_TIMELINE_FINISHED,
  KP_TIMELINE_LIMIT,
  KP_TIMELINE_DISK_FULL,
  KP_TIMELINE_STALLED,
  KP_TIMELINE_UNWRITABLE,
  KP_TIMELINE_DAMAGED,
} kp_timeline_end;

/* Why it stops early, to follow "because"; NULL for the first two. */
const char *kp_timeline_end_cause(kp_timeline_end end);

#endif
