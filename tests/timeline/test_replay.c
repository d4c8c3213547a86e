/* Records come back as they were written, and no change to a timeline's bytes breaks what
 * kp_replay promises. */
#include "kpreport/read/timeline/replay.h"

#include "tests/support/check.h"

enum { THREADS = 3, NODES = 5, WRITER = 42 };

static uint64_t any_size(uint64_t *seed) { return next_random(seed) >> next_random(seed) % 64; }

static void records_come_back(uint64_t seed) {
  kp_record_coder writer = {0};
  kp_record_coder reader = {0};
  kp_lane_record in = {0};
  for (int i = 0; i < 100000; i++) {
    bool plain = next_random(&seed) % 2;
    in.kind = (kp_record_kind)(next_random(&seed) % (plain ? 2 : KP_RECORD_THREAD));
    in.thread = next_random(&seed) % 8 ? in.thread : (uint32_t)any_size(&seed);
    in.id = next_random(&seed) % 2 ? in.id + 1 : (uint32_t)any_size(&seed);
    in.time += next_random(&seed) % 8 ? any_size(&seed) : -any_size(&seed);
    in.bytes = plain ? 0 : next_random(&seed) % 2 ? 8 : any_size(&seed);
    in.pointer = plain ? 0 : next_random(&seed) % 2 ? 4096 : any_size(&seed);
    uint8_t bytes[KP_RECORD_MAX_SIZE];
    uint8_t *end = plain ? kp_record_put_short(&writer, bytes, in.kind == KP_RECORD_BEGIN,
                                               in.thread, in.id, in.time)
                         : NULL;
    end = end ? end : kp_record_put_long(&writer, bytes, &in);
    kp_cursor cursor = {bytes, end, false};
    kp_lane_record out;
    CHECK(kp_record_get(&reader, &cursor, &out) && cursor.at == end);
    CHECK(out.kind == in.kind && out.thread == in.thread && out.time == in.time);
    CHECK(out.bytes == in.bytes && out.pointer == in.pointer);
    CHECK(out.id == in.id || in.kind == KP_RECORD_END);
  }
}

static void mpi_actions_come_back(uint64_t seed) {
  kp_record_coder writer = {0};
  kp_record_coder reader = {0};
  kp_lane_record in = {.kind = KP_RECORD_ACTION};
  for (int i = 0; i < 100000; i++) {
    in.thread = (uint32_t)any_size(&seed);
    in.time = any_size(&seed);
    in.action = (kp_mpi_action){(kp_mpi_action_kind)(next_random(&seed) % KP_ACTION_KINDS),
                                (uint32_t)any_size(&seed),
                                (uint32_t)any_size(&seed),
                                any_size(&seed),
                                any_size(&seed),
                                any_size(&seed)};
    uint8_t bytes[KP_RECORD_MAX_SIZE];
    kp_cursor cursor = {bytes, kp_record_put_long(&writer, bytes, &in), false};
    kp_lane_record out;
    CHECK(kp_record_get(&reader, &cursor, &out) && cursor.at == cursor.end);
    CHECK(out.kind == in.kind && out.thread == in.thread && out.time == in.time);
    CHECK(out.action.kind == in.action.kind && out.action.peer == in.action.peer);
    CHECK(out.action.tag == in.action.tag && out.action.communicator == in.action.communicator);
    CHECK(out.action.bytes == in.action.bytes && out.action.request == in.action.request);
  }
}

static uint8_t *put_item(uint8_t *out, kp_timeline_item item, const void *body, size_t size) {
  out = kp_varint_put(kp_varint_put(out, item), size);
  return (uint8_t *)memcpy(out, body, size) + size;
}

static size_t write_payload(uint8_t *payload, uint64_t *seed) {
  uint8_t *out = put_item(kp_varint_put(payload, 0), KP_ITEM_START, (uint8_t[]){0, 0, 0}, 3);
  out = put_item(out, KP_ITEM_LABEL, "name", 4);
  for (int parent = 0; parent < NODES; parent++) {
    out = put_item(out, KP_ITEM_NODE, (uint8_t[]){(uint8_t)parent, 1, KP_KIND_REGION}, 3);
    out = put_item(out, KP_ITEM_GROUP, (uint8_t[]){(uint8_t)parent, 1, 1}, 3);
  }
  for (uint32_t thread = 0; thread < THREADS; thread++) {
    kp_record_coder coder = {0};
    uint8_t body[1024] = {(uint8_t)thread};
    uint8_t *end = body + 1;
    for (int i = 0; i < 12; i++) {
      kp_lane_record record = {.thread = thread, .id = 1, .action.tag = thread};
      record.kind = (kp_record_kind)(next_random(seed) % (KP_RECORD_THREAD + 1));
      if (record.kind == KP_RECORD_THREAD) {
        record.kind = KP_RECORD_ACTION;
      }
      record.time = next_random(seed) % 127;
      record.bytes = next_random(seed) % 99;
      end = kp_record_put_long(&coder, end, &record);
    }
    out = put_item(out, KP_ITEM_RECORDS, body, (size_t)(end - body));
    out = put_item(out, KP_ITEM_ROUND, (uint8_t[]){(uint8_t)(40 * thread + 9), 90}, 2);
  }
  out = put_item(out, KP_ITEM_LAST, (uint8_t[]){127, 100, KP_TIMELINE_FINISHED}, 3);
  return (size_t)(out - payload);
}

static kp_timeline_end play(const uint8_t *file, size_t size) {
  kp_replay *replay =
      kp_replay_open((kp_timeline_source){.data = file, .size = size, .writer = WRITER}, 5);
  CHECK(replay);
  const kp_profile *names = kp_replay_names(replay);
  uint64_t starts[THREADS][64];
  size_t depths[THREADS] = {0};
  uint64_t times[THREADS] = {0};
  for (kp_timeline_event event; kp_replay_next(replay, &event);) {
    CHECK(event.node < kp_row_count(names, KP_TABLE_NODES) && event.start <= event.time);
    CHECK(event.label < names->strings.count && event.space < names->strings.count);
    if (event.thread < THREADS && event.kind <= KP_RECORD_END) {
      size_t *depth = &depths[event.thread];
      CHECK(event.time >= times[event.thread] && *depth < 64);
      times[event.thread] = event.time;
      if (event.kind == KP_RECORD_BEGIN) {
        starts[event.thread][(*depth)++] = event.time;
      } else {
        CHECK(*depth > 0 && starts[event.thread][--*depth] == event.start);
      }
    }
  }
  CHECK(depths[0] + depths[1] + depths[2] == 0);
  kp_timeline_end end = kp_replay_result(replay).end;
  kp_replay_free(replay);
  return end;
}

static void changed_timelines_stay_sound(uint64_t seed) {
  int damaged = 0;
  for (int trial = 0; trial < 3000; trial++) {
    uint8_t file[4096];
    uint8_t *payload = file + KP_CHUNK_HEADER_SIZE;
    uint32_t size = (uint32_t)write_payload(payload, &seed);
    for (int changes = trial % 4; changes > 0; changes--) {
      payload[next_random(&seed) % size] = (uint8_t)next_random(&seed);
    }
    kp_chunk chunk = {.type = KP_CHUNK_TIMELINE,
                      .version = KP_CHUNK_VERSION,
                      .origin.writer = WRITER,
                      .stored_size = size,
                      .size = size,
                      .stored = payload};
    kp_chunk_write_header(&chunk, file);
    kp_timeline_end end = play(file, KP_CHUNK_HEADER_SIZE + size);
    CHECK(end == KP_TIMELINE_FINISHED || trial % 4);
    damaged += end == KP_TIMELINE_DAMAGED;
  }
  CHECK(damaged > 1000);
}

int main(void) {
  records_come_back(1);
  mpi_actions_come_back(3);
  changed_timelines_stay_sound(2);
  return 0;
}
