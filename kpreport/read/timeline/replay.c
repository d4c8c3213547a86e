#include "kpreport/read/timeline/replay.h"

#include <stdlib.h>
#include <sys/param.h>

#include "kpreport/read/timeline/array.h"
#include "kpreport/read/timeline/rounds.h"

enum { MAX_THREADS = 1 << 20, MAX_OPEN = 1 << 20 };

/* Something that has begun. Frames are linked by their number plus one, so 0 is none. */
typedef struct {
  uint64_t start;
  uint64_t bytes;
  uint64_t pointer;
  uint32_t node;
  uint32_t below;
} frame;

/* Of a thread, or of the sections that share a label. Its time never goes back. */
typedef struct {
  uint64_t time;
  uint32_t top;
} stack;

struct kp_replay {
  kp_rounds rounds;
  uint64_t shift;
  kp_buffer frames;
  uint32_t spare_frames;
  kp_buffer threads;  /* stacks */
  kp_buffer sections; /* stacks, by label */
  kp_buffer in_use;   /* a uint64_t by the label of a space */
  uint32_t threads_closed;
  uint32_t sections_closed;
};

kp_replay *kp_replay_open(kp_timeline_source source, uint64_t shift) {
  kp_replay *replay = kp_xcalloc(1, sizeof *replay);
  kp_rounds_open(&replay->rounds, source);
  replay->shift = shift;
  return replay;
}

void kp_replay_free(kp_replay *replay) {
  if (replay) {
    kp_rounds_free(&replay->rounds);
    free(replay->frames.data);
    free(replay->threads.data);
    free(replay->sections.data);
    free(replay->in_use.data);
    free(replay);
  }
}

const kp_profile *kp_replay_names(const kp_replay *replay) { return replay->rounds.names.profile; }

kp_replay_outcome kp_replay_result(const kp_replay *replay) {
  const kp_rounds *rounds = &replay->rounds;
  return (kp_replay_outcome){rounds->end, kp_add_u64(rounds->reached, replay->shift)};
}

static frame *frame_at(const kp_replay *replay, uint32_t link) {
  return (frame *)replay->frames.data + (link - 1);
}

static bool push(kp_replay *replay, stack *onto, const kp_timeline_event *event) {
  uint32_t link = replay->spare_frames;
  if (link) {
    replay->spare_frames = frame_at(replay, link)->below;
  } else {
    link = (uint32_t)(replay->frames.size / sizeof(frame)) + 1;
    if (link > MAX_OPEN) {
      return false;
    }
    kp_array_at(&replay->frames, link - 1, sizeof(frame));
  }
  *frame_at(replay, link) =
      (frame){event->time, event->bytes, event->pointer, event->node, onto->top};
  onto->top = link;
  return true;
}

static void pop(kp_replay *replay, stack *from, kp_timeline_event *event) {
  uint32_t link = from->top;
  frame *top = frame_at(replay, link);
  event->start = top->start;
  event->bytes = kp_add_u64(event->bytes, top->bytes);
  event->pointer = top->pointer;
  event->node = top->node;
  from->top = top->below;
  top->below = replay->spare_frames;
  replay->spare_frames = link;
}

typedef enum { PLAYED, PASSED, IMPOSSIBLE } verdict;

static verdict nest(kp_replay *replay, kp_buffer *stacks, uint32_t index,
                    kp_timeline_event *event) {
  stack *open = kp_array_at(stacks, index, sizeof *open);
  open->time = MAX(event->time, open->time);
  event->start = event->time = open->time;
  if (event->kind == KP_RECORD_BEGIN || event->kind == KP_RECORD_SECTION_START) {
    return push(replay, open, event) ? PLAYED : IMPOSSIBLE;
  }
  if (event->kind != KP_RECORD_MARK) {
    if (!open->top) {
      return PASSED;
    }
    pop(replay, open, event);
  }
  return PLAYED;
}

static verdict play_memory(kp_replay *replay, uint32_t group, kp_timeline_event *event) {
  if (group == KP_NONE) {
    return IMPOSSIBLE;
  }
  kp_key key = kp_row_key(kp_replay_names(replay), KP_TABLE_ALLOCS, group);
  uint64_t *in_use = kp_array_at(&replay->in_use, key.tag, sizeof *in_use);
  if (event->kind == KP_RECORD_ALLOCATE) {
    *in_use = kp_add_u64(*in_use, event->bytes);
  } else {
    *in_use -= event->bytes < *in_use ? event->bytes : *in_use;
  }
  event->node = key.node;
  event->label = key.label;
  event->space = key.tag;
  event->in_use = *in_use;
  return PLAYED;
}

/* Its call is missing if that was filtered out, or made while recording was paused. */
static verdict play_action(kp_replay *replay, kp_timeline_event *event) {
  stack *open = kp_array_at(&replay->threads, event->thread, sizeof *open);
  open->time = MAX(event->time, open->time);
  event->start = event->time = open->time;
  const frame *call = open->top ? frame_at(replay, open->top) : NULL;
  if (call && kp_node_kind(kp_replay_names(replay), call->node) == KP_KIND_MPI) {
    event->start = call->start;
    event->node = call->node;
    event->label = kp_row_key(kp_replay_names(replay), KP_TABLE_NODES, call->node).label;
  }
  return PLAYED;
}

static verdict play(kp_replay *replay, const kp_lane_record *record, kp_timeline_event *event) {
  const kp_timeline_names *names = &replay->rounds.names;
  *event = (kp_timeline_event){.kind = record->kind,
                               .thread = record->thread,
                               .start = record->time,
                               .time = record->time,
                               .bytes = record->bytes,
                               .pointer = record->pointer,
                               .action = record->action};
  if (record->thread >= MAX_THREADS) {
    return IMPOSSIBLE;
  }
  if (record->kind == KP_RECORD_ACTION) {
    return play_action(replay, event);
  }
  if (record->kind == KP_RECORD_ALLOCATE || record->kind == KP_RECORD_FREE) {
    return play_memory(replay, kp_timeline_names_find(&names->groups, record->id), event);
  }
  if (record->kind == KP_RECORD_SECTION_START || record->kind == KP_RECORD_SECTION_STOP) {
    event->label = kp_timeline_names_find(&names->labels, record->id);
    return event->label == KP_NONE ? IMPOSSIBLE
                                   : nest(replay, &replay->sections, event->label, event);
  }
  event->node =
      record->kind == KP_RECORD_END ? KP_ROOT : kp_timeline_names_find(&names->nodes, record->id);
  if (event->node == KP_NONE) {
    return IMPOSSIBLE;
  }
  verdict result = PLAYED;
  if (record->kind == KP_RECORD_DEVICE) {
    event->time = kp_add_u64(record->time, record->bytes);
    event->device = (uint32_t)(record->pointer >> 32);
    event->stream = (uint32_t)record->pointer;
    event->bytes = event->pointer = 0;
  } else {
    result = nest(replay, &replay->threads, record->thread, event);
  }
  event->label = kp_row_key(names->profile, KP_TABLE_NODES, event->node).label;
  return result;
}

/* Pops one frame of the first stack from *index on that has any. */
static bool close_one(kp_replay *replay, kp_buffer *stacks, uint32_t *index,
                      kp_timeline_event *event) {
  for (; *index < stacks->size / sizeof(stack); ++*index) {
    stack *open = (stack *)stacks->data + *index;
    if (open->top) {
      *event = (kp_timeline_event){.time = replay->rounds.reached, .unfinished = true};
      pop(replay, open, event);
      return true;
    }
  }
  return false;
}

static bool close_unfinished(kp_replay *replay, kp_timeline_event *event) {
  if (close_one(replay, &replay->threads, &replay->threads_closed, event)) {
    event->kind = KP_RECORD_END;
    event->thread = replay->threads_closed;
    event->label = kp_row_key(kp_replay_names(replay), KP_TABLE_NODES, event->node).label;
    return true;
  }
  if (close_one(replay, &replay->sections, &replay->sections_closed, event)) {
    event->kind = KP_RECORD_SECTION_STOP;
    event->label = replay->sections_closed;
    return true;
  }
  return false;
}

bool kp_replay_next(kp_replay *replay, kp_timeline_event *event) {
  verdict result = PASSED;
  for (kp_lane_record record; result != PLAYED && kp_rounds_next(&replay->rounds, &record);) {
    result = play(replay, &record, event);
    if (result == IMPOSSIBLE) {
      kp_rounds_reject(&replay->rounds);
    }
  }
  if (result != PLAYED && !close_unfinished(replay, event)) {
    return false;
  }
  event->start = kp_add_u64(event->start, replay->shift);
  event->time = kp_add_u64(event->time, replay->shift);
  return true;
}
