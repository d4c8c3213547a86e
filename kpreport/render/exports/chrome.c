/* The timeline as Trace Event JSON, for Perfetto. A span is written when it ends, as one complete
 * event; viewers sort by start, and put the longer of two first. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "formats/model/cell.h"
#include "formats/model/label.h"
#include "kpreport/base/memory.h"
#include "kpreport/query/timeline/streams.h"
#include "kpreport/query/timeline/window.h"
#include "kpreport/read/timeline/array.h"
#include "kpreport/render/exports/exports.h"

/* Where each kind of track starts in a process's order. */
enum { SECTIONS_ORDER = 1 << 21, STREAMS_ORDER = 1 << 29 };

typedef struct {
  kp_chrome_trace *trace;
  kp_json *json;
  const kp_playback *playback;
  kp_buffer threads;          /* the track of each, or 0 */
  kp_buffer sections;         /* the same, by label */
  kp_timeline_event *clipped; /* the spans that were open when the window opened, innermost first */
  size_t clipped_count;
  kp_streams streams;
  kp_memory_counters memory;
} process;

static void put_time(kp_json *json, const char *key, uint64_t nanoseconds) {
  kp_json_scaled(json, key, (double)nanoseconds, 3);
}

static void open_event(const process *rank, const char *phase, const char *name, uint32_t track) {
  kp_json_object(rank->json, NULL);
  kp_json_string(rank->json, "ph", phase);
  kp_json_string(rank->json, "name", name);
  kp_json_integer(rank->json, "pid", rank->playback->rank);
  if (track) {
    kp_json_integer(rank->json, "tid", track);
  }
}

static void close_with_args(kp_json *json) {
  kp_json_end_object(json);
  kp_json_end_object(json);
}

/* Names the process, for track 0, or one of its tracks. */
static void describe(const process *rank, uint32_t track, const char *name, uint64_t order) {
  open_event(rank, "M", track ? "thread_name" : "process_name", track);
  kp_json_object(rank->json, "args");
  kp_json_string(rank->json, "name", name);
  close_with_args(rank->json);
  open_event(rank, "M", track ? "thread_sort_index" : "process_sort_index", track);
  kp_json_object(rank->json, "args");
  kp_json_integer(rank->json, "sort_index", order);
  close_with_args(rank->json);
}

/* Perfetto puts the track's number after its name, so no name ends in a number of its own. */
static uint32_t add_track(const process *rank, const char *name, uint64_t order) {
  describe(rank, ++rank->trace->last_track, name, order);
  return rank->trace->last_track;
}

static uint32_t host_track(process *rank, const kp_timeline_event *event) {
  bool is_section = event->kind == KP_RECORD_SECTION_STOP;
  uint32_t *track = is_section ? kp_array_at(&rank->sections, event->label, sizeof *track)
                               : kp_array_at(&rank->threads, event->thread, sizeof *track);
  if (!*track) {
    char name[sizeof(kp_shown_label) + 16] = "main thread";
    if (is_section) {
      snprintf(name, sizeof name, "section %s",
               kp_label_short(kp_text(rank->playback->names, event->label), 80).text);
    } else if (event->thread) {
      snprintf(name, sizeof name, "host (thread %u)", event->thread);
    }
    *track = add_track(rank, name, is_section ? SECTIONS_ORDER + event->label : event->thread);
  }
  return *track;
}

static void open_labelled(const process *rank, const char *phase, uint32_t track,
                          const kp_timeline_event *event, uint64_t time) {
  const kp_profile *names = rank->playback->names;
  open_event(rank, phase, kp_text(names, event->label), track);
  const char *category =
      event->kind == KP_RECORD_DEVICE ? "gpu" : kp_kind_name(kp_node_kind(names, event->node));
  kp_json_string(rank->json, "cat", event->kind == KP_RECORD_SECTION_STOP ? "section" : category);
  put_time(rank->json, "ts", time);
}

static void put_span(const process *rank, uint32_t track, const kp_timeline_event *event) {
  open_labelled(rank, "X", track, event, event->start);
  put_time(rank->json, "dur", event->time - event->start);
  if (event->bytes || event->unfinished) {
    kp_json_object(rank->json, "args");
    if (event->bytes) {
      kp_json_integer(rank->json, "bytes", event->bytes);
    }
    if (event->unfinished) {
      kp_json_bool(rank->json, "unfinished", true);
    }
    kp_json_end_object(rank->json);
  }
  kp_json_end_object(rank->json);
}

static void put_host_event(process *rank, const kp_timeline_event *event) {
  uint32_t track = host_track(rank, event);
  if (event->kind == KP_RECORD_MARK) {
    open_labelled(rank, "i", track, event, event->time);
    kp_json_string(rank->json, "s", "t");
    kp_json_end_object(rank->json);
  } else {
    put_span(rank, track, event);
  }
}

/* Work that fits on no row becomes a pair of asynchronous events, which need not nest. */
static void put_device_work(const kp_timeline_event *work, kp_stream_row *row, void *context) {
  const process *rank = context;
  if (!row) {
    rank->trace->last_overlap++;
    for (int ends = 0; ends < 2; ends++) {
      open_labelled(rank, ends ? "e" : "b", rank->trace->last_track, work,
                    ends ? work->time : work->start);
      kp_json_integer(rank->json, "id", rank->trace->last_overlap);
      kp_json_end_object(rank->json);
    }
    return;
  }
  if (!row->track) {
    char name[80];
    snprintf(name, sizeof name, row->number ? "GPU %u (stream %u, row %u)" : "GPU %u (stream %u)",
             row->device, row->stream, row->number + 1);
    uint32_t order = (row->device % 64 << 16 | row->stream % 65536) * KP_STREAM_MAX_ROWS;
    row->track = add_track(rank, name, STREAMS_ORDER + order + row->number);
  }
  put_span(rank, row->track, work);
}

static void put_counter(uint32_t space, uint64_t time, uint64_t bytes, void *context) {
  const process *rank = context;
  open_event(rank, "C", kp_text(rank->playback->names, space), 0);
  put_time(rank->json, "ts", time);
  kp_json_object(rank->json, "args");
  kp_json_integer(rank->json, "bytes", bytes);
  close_with_args(rank->json);
}

/* One end of a message's arrow. Viewers attach it to the span that is open at its time, so a send
 * is put just inside its call's beginning. */
static void put_arrow(const kp_paired_end *end, void *context) {
  process *rank = context;
  const kp_timeline_event *event = end->event;
  if (event->action.kind == KP_ACTION_COLLECTIVE) {
    return;
  }
  bool sends = event->action.kind == KP_ACTION_SEND;
  char id[24];
  snprintf(id, sizeof id, "0x%" PRIx64, end->id);
  open_event(rank, sends ? "s" : "f", "message", host_track(rank, event));
  kp_json_string(rank->json, "cat", "mpi");
  kp_json_string(rank->json, "id", id);
  put_time(rank->json, "ts", sends ? MIN(event->start + 1, event->time) : event->time);
  if (!sends) {
    kp_json_string(rank->json, "bp", "e");
  }
  kp_json_object(rank->json, "args");
  kp_json_integer(rank->json, "tag", event->action.tag);
  kp_json_integer(rank->json, "bytes", event->action.bytes);
  close_with_args(rank->json);
}

static void put_call(process *rank, kp_timeline_event event) {
  bool began_before = event.start < rank->trace->window.from;
  if (!kp_clip_to_window(rank->playback, rank->trace->window, &event)) {
    return;
  }
  if (event.kind == KP_RECORD_DEVICE) {
    kp_streams_add(&rank->streams, &event);
  } else if (began_before) {
    rank->clipped = kp_xgrow(rank->clipped, rank->clipped_count, sizeof event);
    rank->clipped[rank->clipped_count++] = event;
  } else {
    put_host_event(rank, &event);
  }
}

static void open_trace(kp_chrome_trace *whole, const kp_playback *playback) {
  kp_json *json = &whole->json;
  json->line_depth = 2;
  kp_json_object(json, NULL);
  kp_json_string(json, "displayTimeUnit", "ns");
  kp_json_object(json, "otherData");
  kp_json_string(json, "run", playback->profile->head.run_id);
  kp_json_string(json, "program", kp_get_text(playback->profile, KP_RUN_PROGRAM, 0));
  kp_json_string(json, "clocks", playback->axis->compared ? "compared" : "real-time");
  if (playback->axis->compared) {
    kp_json_seconds(json, "clock_error_s", (double)playback->axis->error_ns);
  }
  kp_json_end_object(json);
  kp_json_array(json, "traceEvents");
  /* So that no track has the number of a process. */
  whole->last_track = playback->profile->head.run_ranks;
}

static void describe_process(const process *rank) {
  const kp_profile *profile = rank->playback->profile;
  char name[sizeof(kp_shown_label) + 32];
  snprintf(name, sizeof name, "rank %u (%s)", rank->playback->rank,
           kp_label_short(kp_row_label(profile, KP_TABLE_RANKS, 0), 80).text);
  describe(rank, 0, name, rank->playback->rank);
}

void kp_chrome_add_rank(kp_playback *playback, void *context) {
  kp_chrome_trace *whole = context;
  if (whole->json.depth == 0) {
    open_trace(whole, playback);
  }
  process rank = {.trace = whole, .json = &whole->json, .playback = playback};
  rank.streams = (kp_streams){.sink = put_device_work, .context = &rank};
  rank.memory =
      (kp_memory_counters){.window = whole->window, .sink = put_counter, .context = &rank};
  describe_process(&rank);
  kp_pairing_visit(whole->pairing, playback, put_arrow, &rank);
  for (kp_timeline_event event;
       !ferror_unlocked(whole->json.out) && kp_replay_next(playback->replay, &event);) {
    if (event.kind == KP_RECORD_ALLOCATE || event.kind == KP_RECORD_FREE) {
      kp_memory_counters_add(&rank.memory, &event);
    } else if (event.kind != KP_RECORD_BEGIN && event.kind != KP_RECORD_SECTION_START &&
               event.kind != KP_RECORD_ACTION) {
      put_call(&rank, event);
    }
  }
  kp_memory_counters_close(&rank.memory, playback);
  kp_streams_close(&rank.streams);
  /* Clipping can make spans equal, and viewers then take the first for the outer one. */
  while (rank.clipped_count > 0) {
    put_host_event(&rank, &rank.clipped[--rank.clipped_count]);
  }
  free(rank.clipped);
  free(rank.threads.data);
  free(rank.sections.data);
}

void kp_chrome_end(kp_chrome_trace *trace) {
  kp_json_end_array(&trace->json);
  kp_json_end_object(&trace->json);
}
