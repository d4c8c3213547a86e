#include "kpreport/query/timeline/streams.h"

#include <stdlib.h>
#include <string.h>

#include "formats/base/hash.h"

enum { MAX_WAITING = 1 << 16, MAX_ROWS = 1 << 18 };

static int by_start(const void *a, const void *b) {
  const kp_timeline_event *first = a;
  const kp_timeline_event *second = b;
  if (first->start != second->start) {
    return first->start < second->start ? -1 : 1;
  }
  return (first->time > second->time) - (first->time < second->time);
}

/* Finds the row that is like *wanted, or adds it. *found is NULL if there are too many. */
static bool find_row(kp_streams *streams, const kp_stream_row *wanted, kp_stream_row **found) {
  uint32_t hash =
      (uint32_t)kp_hash_mix((uint64_t)wanted->device << 32 | wanted->stream, wanted->number);
  uint32_t probe = hash;
  for (uint32_t id; (id = kp_index_next(&streams->index, hash, &probe)) != KP_NONE;) {
    *found = (kp_stream_row *)streams->rows.data + id;
    if ((*found)->device == wanted->device && (*found)->stream == wanted->stream &&
        (*found)->number == wanted->number) {
      return true;
    }
  }
  uint32_t count = (uint32_t)(streams->rows.size / sizeof *wanted);
  *found = NULL;
  if (count == MAX_ROWS) {
    return true;
  }
  if (!kp_buffer_append(&streams->rows, wanted, sizeof *wanted)) {
    return false;
  }
  *found = (kp_stream_row *)streams->rows.data + count;
  return kp_index_insert(&streams->index, hash, count);
}

static bool place(kp_streams *streams, const kp_timeline_event *work) {
  kp_stream_row wanted = {.device = work->device, .stream = work->stream};
  for (; wanted.number < KP_STREAM_MAX_ROWS; wanted.number++) {
    kp_stream_row *row = NULL;
    if (!find_row(streams, &wanted, &row)) {
      return false;
    }
    if (row && row->busy_until <= work->start) {
      row->busy_until = work->time;
      streams->sink(work, row, streams->context);
      return true;
    }
  }
  streams->sink(work, NULL, streams->context);
  return true;
}

/* Places the earliest of the waiting work, until `keep` are left. */
static bool release(kp_streams *streams, size_t keep) {
  kp_timeline_event *waiting = (kp_timeline_event *)streams->waiting.data;
  size_t count = streams->waiting.size / sizeof *waiting;
  if (count <= keep) {
    return true;
  }
  qsort(waiting, count, sizeof *waiting, by_start);
  bool ok = true;
  for (size_t i = 0; ok && i < count - keep; i++) {
    ok = place(streams, &waiting[i]);
  }
  streams->waiting.size = keep * sizeof *waiting;
  memmove(waiting, waiting + count - keep, streams->waiting.size);
  return ok;
}

bool kp_streams_add(kp_streams *streams, const kp_timeline_event *work) {
  return kp_buffer_append(&streams->waiting, work, sizeof *work) &&
         (streams->waiting.size < MAX_WAITING * sizeof *work ||
          release(streams, MAX_WAITING / 4 * 3));
}

bool kp_streams_close(kp_streams *streams) {
  bool ok = release(streams, 0);
  free(streams->waiting.data);
  free(streams->rows.data);
  kp_index_free(&streams->index);
  return ok;
}
