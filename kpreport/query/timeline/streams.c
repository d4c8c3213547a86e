#include "kpreport/query/timeline/streams.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "kpreport/base/memory.h"

enum { MAX_WAITING = 1 << 16, MAX_ROWS = 1 << 18 };

static int by_start(const void *a, const void *b) {
  const kp_timeline_event *first = a;
  const kp_timeline_event *second = b;
  if (first->start != second->start) {
    return first->start < second->start ? -1 : 1;
  }
  return (first->time > second->time) - (first->time < second->time);
}

static int by_place(const void *a, const void *b) {
  return memcmp(a, b, offsetof(kp_stream_row, track));
}

/* Finds the row that is like `wanted`, or adds it. NULL if there are too many. */
static kp_stream_row *find_row(kp_streams *streams, kp_stream_row wanted) {
  kp_stream_row **found = tfind(&wanted, &streams->rows, by_place);
  if (!found && streams->row_count < MAX_ROWS) {
    kp_stream_row *row = memcpy(kp_xcalloc(1, sizeof wanted), &wanted, sizeof wanted);
    found = kp_allocated(tsearch(row, &streams->rows, by_place));
    streams->row_count++;
  }
  return found ? *found : NULL;
}

/* The first row of the work's stream that is free when it starts, or NULL. */
static kp_stream_row *take_row(kp_streams *streams, const kp_timeline_event *work) {
  for (uint32_t number = 0; number < KP_STREAM_MAX_ROWS; number++) {
    kp_stream_row *row =
        find_row(streams, (kp_stream_row){work->device, work->stream, number, 0, 0});
    if (row && row->busy_until <= work->start) {
      row->busy_until = work->time;
      return row;
    }
  }
  return NULL;
}

/* Hands on the `count` earliest of the waiting work. */
static void release(kp_streams *streams, size_t count) {
  kp_timeline_event *waiting = streams->waiting;
  qsort(waiting, streams->waiting_count, sizeof *waiting, by_start);
  for (size_t i = 0; i < count; i++) {
    streams->sink(&waiting[i], take_row(streams, &waiting[i]), streams->context);
  }
  streams->waiting_count -= count;
  memmove(waiting, waiting + count, streams->waiting_count * sizeof *waiting);
}

void kp_streams_add(kp_streams *streams, const kp_timeline_event *work) {
  streams->waiting = kp_xgrow(streams->waiting, streams->waiting_count, sizeof *work);
  streams->waiting[streams->waiting_count++] = *work;
  if (streams->waiting_count == MAX_WAITING) {
    release(streams, MAX_WAITING / 4);
  }
}

void kp_streams_close(kp_streams *streams) {
  if (streams->waiting) {
    release(streams, streams->waiting_count);
  }
  free(streams->waiting);
  tdestroy(streams->rows, free);
}
