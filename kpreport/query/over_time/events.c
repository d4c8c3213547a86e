#include "kpreport/query/over_time/events.h"

#include <stdlib.h>
#include <sys/param.h>

#include "formats/model/cost.h"
#include "kpreport/base/memory.h"
#include "kpreport/base/messages.h"
#include "kpreport/load/playback.h"

enum { MAX_SPANS = 80000, MAX_RANKS = 16, MAX_LANES_PER_RANK = 16, MAX_THREADS = 64 };
enum { FIRST_JOINED_NS = 1000 };

typedef struct {
  kp_event_lanes *events;
  kp_window window;
  size_t spans_per_rank;
  /* Of the rank that is being played. */
  kp_playback *playback;
  size_t first_lane;
  size_t spans;
  uint64_t joined_ns;
  uint32_t depths[MAX_THREADS];
} reading;

static kp_event_lane *lane_of(reading *in, kp_event_lane key) {
  kp_event_lanes *events = in->events;
  for (kp_event_lane *lane = events->lanes + in->first_lane;
       events->lanes && lane < events->lanes + events->count; lane++) {
    if (lane->is_device == key.is_device && lane->number == key.number &&
        lane->level == key.level) {
      return lane;
    }
  }
  if (events->count - in->first_lane == MAX_LANES_PER_RANK) {
    events->lanes_left_out = true;
    return NULL;
  }
  events->lanes = kp_xgrow(events->lanes, events->count, sizeof *events->lanes);
  key.spans = kp_xcalloc(in->spans_per_rank + 1, sizeof *key.spans);
  events->lanes[events->count] = key;
  return &events->lanes[events->count++];
}

static void append(reading *in, kp_event_lane *lane, kp_event_span span) {
  kp_event_span *last = lane->count ? &lane->spans[lane->count - 1] : NULL;
  if (!last || in->joined_ns == 0 ||
      MAX(last->end, span.end) - MIN(last->start, span.start) > in->joined_ns) {
    lane->spans[lane->count++] = span;
    in->spans++;
    return;
  }
  if (span.longest > last->longest) {
    last->longest = span.longest;
    last->name = span.name;
  }
  last->start = MIN(last->start, span.start);
  last->end = MAX(last->end, span.end);
  last->calls += span.calls;
}

static void join_short_spans(reading *in) {
  in->joined_ns = in->joined_ns ? kp_add_u64(in->joined_ns, in->joined_ns) : FIRST_JOINED_NS;
  in->spans = 0;
  for (size_t number = in->first_lane; number < in->events->count; number++) {
    kp_event_lane *lane = &in->events->lanes[number];
    size_t count = lane->count;
    lane->count = 0;
    for (size_t i = 0; i < count; i++) {
      append(in, lane, lane->spans[i]);
    }
  }
}

static uint32_t name_of(const reading *in, uint32_t node) {
  const kp_profile *from = in->playback->names;
  kp_profile *names = in->events->names;
  kp_key key = {0, kp_intern_text(names, kp_node_label(from, node)), kp_node_kind(from, node)};
  uint32_t row = kp_row_add(names, KP_TABLE_LABELS, key);
  kp_check_memory(!names->failed);
  return row;
}

static void add_span(reading *in, const kp_timeline_event *event, kp_event_lane key) {
  if (event->start > in->window.to || event->time < in->window.from) {
    return;
  }
  kp_event_lane *lane = lane_of(in, key);
  if (!lane) {
    return;
  }
  uint64_t start = MAX(event->start, in->window.from);
  uint64_t end = MAX(MIN(event->time, in->window.to), start);
  append(in, lane, (kp_event_span){start, end, 1, end - start, name_of(in, event->node)});
  while (in->spans > in->spans_per_rank) {
    join_short_spans(in);
  }
}

static void add_event(reading *in, const kp_timeline_event *event) {
  kp_node_fate fate = kp_playback_fate(in->playback, event->node);
  kp_event_lane key = {in->playback->rank, .number = event->thread};
  if (event->kind == KP_RECORD_DEVICE && fate == KP_NODE_KEPT) {
    add_span(in, event, (kp_event_lane){key.rank, true, event->device, .level = event->stream});
  } else if (event->thread >= MAX_THREADS) {
    in->events->lanes_left_out = true;
  } else if (event->kind == KP_RECORD_BEGIN) {
    in->depths[event->thread]++;
  } else if (event->kind == KP_RECORD_END) {
    key.level = --in->depths[event->thread];
    if (fate != KP_NODE_DROPPED) {
      add_span(in, event, key);
    }
  }
}

static int by_start(const void *left, const void *right) {
  const kp_event_span *a = left;
  const kp_event_span *b = right;
  KP_ORDER_BY(a->start, b->start)
  KP_ORDER_BY(a->end, b->end)
  return 0;
}

static int by_place(const void *left, const void *right) {
  const kp_event_lane *a = left;
  const kp_event_lane *b = right;
  KP_ORDER_BY(a->rank, b->rank)
  KP_ORDER_BY(a->is_device, b->is_device)
  KP_ORDER_BY(a->number, b->number)
  KP_ORDER_BY(a->level, b->level)
  return 0;
}

static void add_rank(kp_playback *playback, void *context) {
  reading *in = context;
  kp_event_lanes *events = in->events;
  *in = (reading){events, in->window, in->spans_per_rank, playback, .first_lane = events->count};
  for (kp_timeline_event event; kp_replay_next(playback->replay, &event);) {
    add_event(in, &event);
  }
  events->joined_ns = MAX(events->joined_ns, in->joined_ns);
  for (size_t number = in->first_lane; number < events->count; number++) {
    kp_event_lane *lane = &events->lanes[number];
    qsort(lane->spans, lane->count, sizeof *lane->spans, by_start);
  }
}

static kp_rank_set lowest_ranks(const kp_selection *selection) {
  uint32_t size = kp_run_size(selection->run);
  kp_rank_set lowest = kp_rank_set_new(size);
  for (uint32_t rank = 0; rank < size && lowest.count < MAX_RANKS; rank++) {
    if (!selection->options.ranks || kp_rank_set_has(selection->options.ranks, rank)) {
      kp_rank_set_add(&lowest, rank);
    }
  }
  return lowest;
}

bool kp_event_lanes_read(kp_event_lanes *events, const kp_selection *selection, uint32_t ranks) {
  *events = (kp_event_lanes){.names = kp_allocated(kp_profile_new(&(kp_head){.ranks = 0})),
                             .ranks_left_out = ranks - MIN(ranks, MAX_RANKS)};
  reading in = {events, KP_ALL_TIME, .spans_per_rank = MAX_SPANS / MAX(MIN(ranks, MAX_RANKS), 1)};
  if (selection->span.end > 0) {
    in.window = (kp_window){selection->span.facts.from, selection->span.facts.to};
  }
  /* A timeline is cut by its times, so only the patterns are to be applied to its names. */
  kp_selection patterns = *selection;
  patterns.span = (kp_bin_span){0};
  kp_rank_set lowest = lowest_ranks(selection);
  kp_load_options options = {.ranks = &lowest, .context = &patterns, .quiet = true};
  if (selection->focus || selection->ignore) {
    options.transform = selection->options.transform;
  }
  kp_error error;
  bool ok = kp_play_run(selection->run, &options, add_rank, &in, &(size_t){0}, &error);
  kp_rank_set_free(&lowest);
  if (!ok) {
    kp_complain("%s", error.text);
  } else if (events->count > 0) {
    qsort(events->lanes, events->count, sizeof *events->lanes, by_place);
  }
  return ok;
}

void kp_event_lanes_free(kp_event_lanes *events) {
  for (size_t lane = 0; lane < events->count; lane++) {
    free(events->lanes[lane].spans);
  }
  free(events->lanes);
  kp_profile_free(events->names);
}
