/* Lays one rank's device work out on rows, so that none overlaps on a row. Work arrives out of
 * order, and may overlap even within a stream, as the kernels of a graph do. It is held back and
 * sorted, a bounded amount at a time. */
#ifndef KP_STREAMS_H
#define KP_STREAMS_H

#include "kpreport/read/timeline/replay.h"

enum { KP_STREAM_MAX_ROWS = 64 };

typedef struct {
  uint32_t device;
  uint32_t stream;
  uint32_t number; /* 0 for the stream's first */
  uint32_t track;  /* the caller's to use; 0 at first */
  uint64_t busy_until;
} kp_stream_row;

/* `row` is NULL for work that finds all of its stream's rows busy. */
typedef void (*kp_stream_sink)(const kp_timeline_event *work, kp_stream_row *row, void *context);

/* Set the first two members, and leave the rest zero. */
typedef struct {
  kp_stream_sink sink;
  void *context;
  kp_timeline_event *waiting;
  size_t waiting_count;
  void *rows; /* a tree of tsearch */
  size_t row_count;
} kp_streams;

/* Adding copies the work, which reaches the sink later. Closing hands on the rest, and frees all.
 */
void kp_streams_add(kp_streams *streams, const kp_timeline_event *work);
void kp_streams_close(kp_streams *streams);

#endif
