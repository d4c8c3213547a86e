#include "kpreport/render/otf2/trace.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "kpreport/base/messages.h"
#include "kpreport/query/timeline/streams.h"
#include "kpreport/query/timeline/window.h"
#include "kpreport/read/timeline/array.h"
#include "kpreport/render/otf2/archive.h"
#include "kpreport/render/otf2/definitions.h"
#include "kpreport/render/otf2/folder.h"
#include "kpreport/render/otf2/messages.h"
#include "kpreport/render/otf2/regions.h"

struct kp_otf2_trace {
  kp_otf2_folder folder;
  OTF2_Archive *archive;
  OTF2_AttributeList *attributes; /* writing an event empties it */
  kp_otf2_definitions *definitions;
  kp_pairing *pairing;
  kp_window window;
  kp_otf2_clock clock;
  uint64_t left_out; /* spans that found no free row */
};

typedef struct {
  kp_otf2_events events;
  OTF2_LocationRef id;
  OTF2_LocationType type;
  OTF2_LocationGroupRef group;
  char name[48];
} location;

/* A thread's open calls. Those that began before the window are entered when it opens. */
typedef struct {
  uint32_t location; /* its number plus one; 0 until it has an event */
  kp_buffer regions;
  uint32_t depth;
  uint32_t entered; /* how many of the outermost are in the trace */
  bool reached_window;
} thread;

typedef struct {
  uint32_t device;
  OTF2_LocationGroupRef group;
} gpu;

typedef struct {
  kp_otf2_trace *trace;
  const kp_playback *playback;
  OTF2_LocationGroupRef group;
  location *locations;
  uint32_t location_count;
  uint32_t memory_location; /* as in a thread */
  gpu *gpus;
  size_t gpu_count;
  kp_buffer threads;
  kp_buffer regions; /* each plus one, by label and kind */
  kp_buffer metrics; /* each plus one, by the label of the space */
  kp_otf2_messages messages;
  kp_memory_counters memory;
  kp_streams streams;
  kp_streams sections; /* they overlap as work on a GPU does, and so are laid out on rows too */
} process;

/* Returns its number plus one. Ids follow Score-P's: that number above the process's. */
static uint32_t add_location(process *rank, const char *name, OTF2_LocationType type,
                             OTF2_LocationGroupRef group) {
  rank->locations = kp_xgrow(rank->locations, rank->location_count, sizeof *rank->locations);
  location *added = &rank->locations[rank->location_count];
  *added = (location){
      .id = (uint64_t)rank->location_count << 32 | rank->group, .type = type, .group = group};
  snprintf(added->name, sizeof added->name, "%s", name);
  added->events.writer = OTF2_Archive_GetEvtWriter(rank->trace->archive, added->id);
  return ++rank->location_count;
}

static kp_otf2_events *events_at(const process *rank, uint32_t number_plus_one) {
  return &rank->locations[number_plus_one - 1].events;
}

static kp_otf2_events *events_of_thread(process *rank, uint32_t number) {
  thread *own = kp_array_at(&rank->threads, number, sizeof *own);
  if (!own->location) {
    char name[48] = "main thread";
    if (number > 0) {
      snprintf(name, sizeof name, "thread %u", number);
    }
    own->location = add_location(rank, name, OTF2_LOCATION_TYPE_CPU_THREAD, rank->group);
  }
  return events_at(rank, own->location);
}

static OTF2_RegionRef region_of(process *rank, const kp_timeline_event *event) {
  unsigned kind = kp_node_kind(rank->playback->names, event->node);
  if (event->kind == KP_RECORD_DEVICE) {
    kind = KP_OTF2_GPU_WORK;
  } else if (event->kind == KP_RECORD_SECTION_STOP) {
    kind = KP_OTF2_SECTION;
  }
  uint32_t *known = kp_array_at(&rank->regions, (size_t)event->label * KP_OTF2_REGION_KINDS + kind,
                                sizeof *known);
  if (!*known) {
    const char *label = kp_text(rank->playback->names, event->label);
    *known = kp_otf2_define_region(rank->trace->definitions, label, kind) + 1;
  }
  return *known - 1;
}

static void enter(kp_otf2_events *events, uint64_t time, OTF2_RegionRef region) {
  OTF2_EvtWriter_Enter(events->writer, NULL, kp_otf2_stamp(events, time), region);
}

static void leave(process *rank, kp_otf2_events *events, const kp_timeline_event *event) {
  uint64_t time = MIN(event->time, rank->trace->window.to);
  kp_otf2_end_collective(events, time);
  OTF2_AttributeList *attributes = rank->trace->attributes;
  if (event->bytes) {
    OTF2_AttributeList_AddUint64(attributes, KP_OTF2_BYTES, event->bytes);
  }
  if (event->unfinished) {
    OTF2_AttributeList_AddUint8(attributes, KP_OTF2_UNFINISHED, 1);
  }
  OTF2_EvtWriter_Leave(events->writer, attributes, kp_otf2_stamp(events, time),
                       region_of(rank, event));
}

static void put_span(process *rank, kp_otf2_events *events, const kp_timeline_event *event) {
  enter(events, event->start, region_of(rank, event));
  leave(rank, events, event);
}

/* The event's thread, which has entered its open calls if the window has opened by then. */
static thread *thread_of(process *rank, const kp_timeline_event *event) {
  thread *own = kp_array_at(&rank->threads, event->thread, sizeof *own);
  uint64_t from = rank->trace->window.from;
  if (!own->reached_window && event->time >= from) {
    own->reached_window = true;
    for (; own->entered < own->depth; own->entered++) {
      enter(events_of_thread(rank, event->thread), from,
            ((const OTF2_RegionRef *)own->regions.data)[own->entered]);
    }
  }
  return own;
}

static void put_begin(process *rank, const kp_timeline_event *event) {
  thread *own = thread_of(rank, event);
  OTF2_RegionRef *region = kp_array_at(&own->regions, own->depth++, sizeof *region);
  *region = region_of(rank, event);
  if (own->reached_window && event->time <= rank->trace->window.to) {
    enter(events_of_thread(rank, event->thread), event->time, *region);
    own->entered++;
  }
}

static void put_end(process *rank, const kp_timeline_event *event) {
  thread *own = thread_of(rank, event);
  if (own->entered == own->depth) {
    leave(rank, events_of_thread(rank, event->thread), event);
    own->entered--;
  }
  own->depth--;
}

static void put_action(process *rank, kp_timeline_event event) {
  const thread *own = thread_of(rank, &event);
  bool is_in_trace = event.node != KP_ROOT && own->depth > 0 && own->entered == own->depth &&
                     kp_clip_to_window(rank->playback, rank->trace->window, &event);
  kp_otf2_add_action(&rank->messages, is_in_trace ? events_of_thread(rank, event.thread) : NULL,
                     &event);
}

static OTF2_LocationGroupRef group_of_gpu(process *rank, uint32_t device) {
  for (size_t i = 0; i < rank->gpu_count; i++) {
    if (rank->gpus[i].device == device) {
      return rank->gpus[i].group;
    }
  }
  uint32_t process_count = kp_pairing_communicator(rank->trace->pairing, 0)->rank_count;
  gpu added = {device,
               kp_otf2_define_gpu(rank->trace->definitions, rank->group, device, process_count)};
  rank->gpus = kp_xgrow(rank->gpus, rank->gpu_count, sizeof added);
  rank->gpus[rank->gpu_count++] = added;
  return added.group;
}

static uint32_t add_row(process *rank, const kp_stream_row *row, bool on_gpu) {
  char name[48] = "sections";
  if (on_gpu) {
    snprintf(name, sizeof name, "stream %u", row->stream);
  }
  if (row->number > 0) {
    size_t length = strlen(name);
    snprintf(name + length, sizeof name - length, ", row %u", row->number + 1);
  }
  if (on_gpu) {
    return add_location(rank, name, OTF2_LOCATION_TYPE_ACCELERATOR_STREAM,
                        group_of_gpu(rank, row->device));
  }
  return add_location(rank, name, OTF2_LOCATION_TYPE_CPU_THREAD, rank->group);
}

static void put_on_row(const kp_timeline_event *event, kp_stream_row *row, void *context) {
  process *rank = context;
  if (!row) {
    rank->trace->left_out++;
    return;
  }
  if (!row->track) {
    row->track = add_row(rank, row, event->kind == KP_RECORD_DEVICE);
  }
  put_span(rank, events_at(rank, row->track), event);
}

static void put_memory(uint32_t space, uint64_t time, uint64_t bytes, void *context) {
  process *rank = context;
  if (!rank->memory_location) {
    rank->memory_location = add_location(rank, "memory", OTF2_LOCATION_TYPE_METRIC, rank->group);
  }
  location *recorder = &rank->locations[rank->memory_location - 1];
  uint32_t *metric = kp_array_at(&rank->metrics, space, sizeof *metric);
  if (!*metric) {
    const char *name = kp_text(rank->playback->names, space);
    *metric = kp_otf2_define_memory(rank->trace->definitions, name, rank->group, recorder->id) + 1;
  }
  OTF2_EvtWriter_Metric(recorder->events.writer, NULL, kp_otf2_stamp(&recorder->events, time),
                        *metric - 1, 1, &(OTF2_Type){OTF2_TYPE_UINT64},
                        &(OTF2_MetricValue){.unsigned_int = bytes});
}

static void put_whole_span(process *rank, kp_timeline_event event) {
  if (!kp_clip_to_window(rank->playback, rank->trace->window, &event)) {
    return;
  }
  if (event.kind == KP_RECORD_MARK) {
    thread_of(rank, &event);
    put_span(rank, events_of_thread(rank, event.thread), &event);
  } else {
    kp_streams_add(event.kind == KP_RECORD_DEVICE ? &rank->streams : &rank->sections, &event);
  }
}

static void put_event(process *rank, const kp_timeline_event *event) {
  bool is_dropped = kp_playback_fate(rank->playback, event->node) == KP_NODE_DROPPED;
  switch (event->kind) {
  case KP_RECORD_BEGIN:
    if (!is_dropped) {
      put_begin(rank, event);
    }
    break;
  case KP_RECORD_END:
    if (!is_dropped) {
      put_end(rank, event);
    }
    break;
  case KP_RECORD_ACTION:
    put_action(rank, *event);
    break;
  case KP_RECORD_ALLOCATE:
  case KP_RECORD_FREE:
    kp_memory_counters_add(&rank->memory, event);
    break;
  case KP_RECORD_SECTION_START:
    break;
  default:
    put_whole_span(rank, *event);
  }
}

static void close_process(process *rank) {
  kp_otf2_trace *trace = rank->trace;
  kp_memory_counters_close(&rank->memory, rank->playback);
  kp_streams_close(&rank->streams);
  kp_streams_close(&rank->sections);
  kp_otf2_messages_close(&rank->messages);
  for (uint32_t i = 0; i < rank->location_count; i++) {
    const location *each = &rank->locations[i];
    uint64_t events = 0;
    OTF2_EvtWriter_GetNumberOfEvents(each->events.writer, &events);
    OTF2_Archive_CloseEvtWriter(trace->archive, each->events.writer);
    kp_otf2_define_location(trace->definitions, each->id, each->name, each->type, each->group,
                            events);
    trace->clock.events.to = MAX(trace->clock.events.to, each->events.time);
  }
  for (size_t i = 0; i < rank->threads.size / sizeof(thread); i++) {
    free(((thread *)rank->threads.data)[i].regions.data);
  }
  free(rank->locations);
  free(rank->gpus);
  free(rank->threads.data);
  free(rank->regions.data);
  free(rank->metrics.data);
}

void kp_otf2_add_rank(kp_playback *playback, void *context) {
  kp_otf2_trace *trace = context;
  const char *host = kp_row_label(playback->profile, KP_TABLE_RANKS, 0);
  process rank = {.trace = trace,
                  .playback = playback,
                  .group = kp_otf2_define_process(trace->definitions, playback->rank, host),
                  .messages = kp_otf2_messages_open(trace->pairing, playback)};
  rank.memory = (kp_memory_counters){.window = trace->window, .sink = put_memory, .context = &rank};
  rank.streams = rank.sections = (kp_streams){.sink = put_on_row, .context = &rank};
  if (rank.group == 0) {
    trace->clock.real_ns = playback->profile->head.started - playback->start + trace->window.from;
  }
  events_of_thread(&rank, 0);
  for (kp_timeline_event event; kp_replay_next(playback->replay, &event);) {
    put_event(&rank, &event);
  }
  close_process(&rank);
}

kp_otf2_trace *kp_otf2_open(const char *path, kp_window window, kp_pairing *pairing,
                            kp_error *error) {
  kp_otf2_folder folder;
  if (!kp_otf2_folder_open(&folder, path, error)) {
    return NULL;
  }
  kp_otf2_trace *trace = kp_xcalloc(1, sizeof *trace);
  *trace = (kp_otf2_trace){.folder = folder,
                           .attributes = kp_allocated(OTF2_AttributeList_New()),
                           .definitions = kp_otf2_definitions_new(),
                           .pairing = pairing,
                           .window = window,
                           .clock.events = {window.from, window.from}};
  trace->archive = kp_otf2_archive_open(&trace->folder);
  return trace;
}

bool kp_otf2_close(kp_otf2_trace *trace, bool keep, kp_error *error) {
  if (keep) {
    kp_otf2_write_definitions(trace->definitions, trace->archive, trace->pairing, trace->clock);
  } else {
    /* The library refuses to close an archive whose definitions were never begun. */
    kp_otf2_archive_define(trace->archive, NULL, 0);
  }
  OTF2_Archive_Close(trace->archive);
  if (keep && trace->left_out > 0) {
    kp_warn("%llu sections or pieces of GPU work are left out, because over %d overlap at once",
            (unsigned long long)trace->left_out, KP_STREAM_MAX_ROWS);
  }
  bool ok = kp_otf2_folder_close(&trace->folder, keep, error);
  OTF2_AttributeList_Delete(trace->attributes);
  kp_otf2_definitions_free(trace->definitions);
  free(trace);
  return ok;
}
