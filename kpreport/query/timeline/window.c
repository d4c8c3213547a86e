#include "kpreport/query/timeline/window.h"

#include <stdlib.h>
#include <sys/param.h>

#include "kpreport/read/timeline/array.h"

bool kp_clip_to_window(const kp_playback *playback, kp_window window, kp_timeline_event *event) {
  kp_node_fate needed = event->kind == KP_RECORD_DEVICE ? KP_NODE_KEPT : KP_NODE_LEADS;
  if (kp_playback_fate(playback, event->node) < needed || event->start > window.to ||
      event->time < window.from) {
    return false;
  }
  event->start = MAX(event->start, window.from);
  event->time = MIN(event->time, window.to);
  return true;
}

/* A space before the window opens. */
typedef struct {
  uint64_t in_use;
  bool seen;
} space_before;

static void open_counters(kp_memory_counters *counters) {
  const space_before *spaces = (const space_before *)counters->spaces.data;
  for (uint32_t space = 0; !counters->opened && space < counters->spaces.size / sizeof *spaces;
       space++) {
    if (spaces[space].seen) {
      counters->sink(space, counters->window.from, spaces[space].in_use, counters->context);
    }
  }
  counters->opened = true;
}

void kp_memory_counters_add(kp_memory_counters *counters, const kp_timeline_event *event) {
  if (event->time < counters->window.from) {
    space_before *space = kp_array_at(&counters->spaces, event->space, sizeof *space);
    *space = (space_before){event->in_use, true};
  } else if (event->time <= counters->window.to) {
    open_counters(counters);
    counters->sink(event->space, event->time, event->in_use, counters->context);
  }
}

void kp_memory_counters_close(kp_memory_counters *counters, const kp_playback *playback) {
  if (kp_replay_result(playback->replay).time >= counters->window.from) {
    open_counters(counters);
  }
  free(counters->spaces.data);
}
