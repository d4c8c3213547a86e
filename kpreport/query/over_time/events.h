/* The ranks' timelines as lanes of spans, few enough for a web page. Where there are too many,
 * neighbouring short calls are joined. Times are nanoseconds from the start of the first rank. */
#ifndef KP_OVER_TIME_EVENTS_H
#define KP_OVER_TIME_EVENTS_H

#include "kpreport/load/selection.h"

typedef struct {
  uint64_t start;
  uint64_t end;
  uint64_t calls;
  uint64_t longest; /* of its calls; that one gives it its name */
  uint32_t name;    /* a row of the labels of `names` */
} kp_event_span;

/* One level of a thread's calls, or one stream of a device. */
typedef struct {
  uint32_t rank;
  bool is_device;
  uint32_t number;      /* of the thread or the device */
  uint32_t level;       /* or the stream */
  kp_event_span *spans; /* by rising start */
  size_t count;
} kp_event_lane;

/* All zeros has no lanes. */
typedef struct {
  kp_event_lane *lanes; /* by rank, threads before devices */
  size_t count;
  kp_profile *names;
  uint64_t joined_ns; /* the longest span that may hold several calls; 0 if none does */
  uint32_t ranks_left_out;
  bool lanes_left_out;
} kp_event_lanes;

/* Plays back the selection, which has so many ranks. False after printing an error. Free the lanes
 * either way. */
bool kp_event_lanes_read(kp_event_lanes *events, const kp_selection *selection, uint32_t ranks);
void kp_event_lanes_free(kp_event_lanes *events);

#endif
