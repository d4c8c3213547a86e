/* The timeline module: hooks put records into lanes, and a thread of its own writes them out. */
#include "libkpmpi/modules/timeline/timeline.h"

#include <errno.h>

#include "libkpmpi/base/clock.h"
#include "libkpmpi/base/say.h"
#include "libkpmpi/base/worker.h"
#include "libkpmpi/core/options.h"
#include "libkpmpi/core/phase.h"
#include "libkpmpi/modules/timeline/lane.h"
#include "libkpmpi/modules/timeline/spool.h"
#include "libkpmpi/record/facts.h"
#include "libkpmpi/record/module.h"
#include "libkpmpi/record/thread.h"
#include "libkpmpi/save/files.h"
#include "libkpmpi/save/snapshot.h"

/* What a SIGKILL can cost. */
enum { WRITE_PERIOD_MS = 1000 };

extern const kp_module kp_module_timeline;

static atomic_bool started;
static pthread_t writer;

static kp_lane_record record_of(const kp_event *event) {
  static const kp_record_kind kinds[] = {
      [KP_EVENT_BEGIN] = KP_RECORD_BEGIN,
      [KP_EVENT_END] = KP_RECORD_END,
      [KP_EVENT_MARK] = KP_RECORD_MARK,
      [KP_EVENT_ALLOCATE] = KP_RECORD_ALLOCATE,
      [KP_EVENT_FREE] = KP_RECORD_FREE,
      [KP_EVENT_SECTION_START] = KP_RECORD_SECTION_START,
      [KP_EVENT_SECTION_STOP] = KP_RECORD_SECTION_STOP,
  };
  uint32_t id = event->node->id;
  if (event->group) {
    id = event->group->id;
  } else if (event->section) {
    id = event->section->id;
  }
  return (kp_lane_record){.kind = kinds[event->type],
                          .thread = event->thread,
                          .id = id,
                          .time = event->ticks,
                          .bytes = event->bytes,
                          .pointer = (uintptr_t)event->pointer};
}

static __attribute__((noinline)) void record_any(const kp_event *event, void **state) {
  if (!*state) {
    *state = kp_lane_for_thread(event->thread);
  }
  kp_lane_record record = record_of(event);
  kp_lane_put(*state, &record);
}

static void record_event(const kp_event *event, void **state) {
  bool begin = event->type == KP_EVENT_BEGIN;
  bool plain = (begin || event->type == KP_EVENT_END) && !event->bytes && !event->pointer;
  if (!plain || !*state ||
      !kp_lane_put_short(*state, begin, event->thread, event->node->id, event->ticks)) {
    record_any(event, state);
  }
}

void kp_timeline_device(const kp_node *node, uint32_t device, uint32_t stream, uint64_t start_ns,
                        uint64_t end_ns) {
  if (started) {
    kp_lane_record record = {.kind = KP_RECORD_DEVICE,
                             .id = node->id,
                             .time = start_ns,
                             .bytes = end_ns > start_ns ? end_ns - start_ns : 0,
                             .pointer = (uint64_t)device << 32 | stream};
    kp_lane_put(kp_lane_at(KP_LANE_DEVICE), &record);
  }
}

void kp_timeline_mpi(const kp_mpi_action *action) {
  if (!started || !kp_is_recording() || kp_lanes_end()) {
    return;
  }
  const kp_thread *thread = kp_thread_known();
  if (thread) {
    kp_lane_record record = {
        .kind = KP_RECORD_ACTION, .thread = thread->number, .time = kp_ticks(), .action = *action};
    kp_lane_put(kp_lane_for_thread(thread->number), &record);
  }
}

void kp_timeline_set_offset(int64_t offset_ns, uint64_t error_ns) {
  if (started) {
    int saved = errno;
    uint8_t payload[2 * KP_VARINT_MAX];
    uint8_t *end = kp_varint_put(kp_varint_put(payload, kp_zigzag(offset_ns)), error_ns);
    kp_files_append(KP_CHUNK_OFFSET, payload, (size_t)(end - payload), false, -1);
    errno = saved;
  }
}

/* Ranks tend to fail alike, so only rank 0 prints; the report names them all. */
static void warn(const char *what, const char *cause) {
  char message[200];
  snprintf(message, sizeof message, "the timeline %s because %s; the profile goes on", what, cause);
  kp_say_once("%s", message);
  kp_fact_warning(NULL, "timeline-stopped", message);
}

static void *write_rounds(void *unused) {
  kp_timeline_end end = KP_TIMELINE_OPEN;
  while (!end) {
    kp_lanes_await_records(WRITE_PERIOD_MS);
    end = kp_spool_write(KP_ROUND_IF_NEEDED);
  }
  if (end != KP_TIMELINE_FINISHED) {
    kp_module_watch(&kp_module_timeline, false);
    warn("stopped", kp_timeline_end_cause(end));
  }
  return unused;
}

/* Returns what stands in the way, or NULL. */
static const char *open_timeline(void) {
  /* A first snapshot says whose timeline this is, should the rank be killed before another. */
  if (!kp_files_save(KP_STATE_CHECKPOINT, kp_snapshot_position(), -1)) {
    return kp_timeline_end_cause(KP_TIMELINE_UNWRITABLE);
  }
  double limit = kp_options.timeline_limit * (1 << 20);
  if (!kp_lanes_open() || !kp_spool_open(limit < 1e18 ? (uint64_t)limit : UINT64_MAX)) {
    return "there is no memory for it";
  }
  kp_module_watch(&kp_module_timeline, true);
  if (!kp_worker_start(&writer, "kpmpi-timeline", write_rounds, NULL)) {
    kp_module_watch(&kp_module_timeline, false);
    return "no thread could be started for it";
  }
  return NULL;
}

static void start(void) {
  if (!kp_options.timeline) {
    return;
  }
  const char *obstacle = open_timeline();
  if (obstacle) {
    warn("is off", obstacle);
    return;
  }
  kp_fact_flag(KP_RUN_TIMELINE);
  started = true;
}

static void finish(void) {
  if (started) {
    kp_lanes_stop(KP_TIMELINE_FINISHED);
    pthread_join(writer, NULL);
  }
}

static void flush(bool in_signal) {
  if (started) {
    kp_spool_write(in_signal ? KP_ROUND_IN_SIGNAL : KP_ROUND_ALWAYS);
  }
}

const kp_module kp_module_timeline = {
    .start = start, .finish = finish, .flush = flush, .event = record_event};
