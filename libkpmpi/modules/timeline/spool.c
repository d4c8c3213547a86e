#include "libkpmpi/modules/timeline/spool.h"

#include "libkpmpi/base/clock.h"
#include "libkpmpi/base/pages.h"
#include "libkpmpi/modules/timeline/lane.h"
#include "libkpmpi/record/group.h"
#include "libkpmpi/save/files.h"

enum {
  CHUNK_SIZE = 256 << 10,
  ITEM_SIZE = 64, /* more than an item takes besides its text or records */
  PATIENCE_MS = 3000,
  SIGNAL_PATIENCE_MS = 250,
  /* Deflating takes about 15 ns a byte, which is more than recording does. It is spent on one
   * chunk's worth, and then on one byte for so many nanoseconds of the run: 0.4% of a core. */
  NS_PER_DEFLATED_BYTE = 4000,
  /* What is left free on the disk, for the profiles; half of the room if there is less. */
  DISK_RESERVE = 64 << 20,
  /* Other ranks fill the disk too, so it is asked again after this much. */
  DISK_RECHECK = 4 << 20,
};

static struct {
  kp_lock lock;
  kp_timeline_end end;
  bool in_signal;
  uint8_t *chunk;
  size_t used;
  uint64_t serial;
  uint64_t deflated;
  uint64_t limit;
  uint64_t disk_reserve;
  uint64_t disk_limit; /* the size that the file may reach, as last found */
  uint64_t disk_checked_at;
  uint32_t labels; /* how many of each are written */
  uint32_t nodes;
  uint32_t groups;
  uint64_t heads[KP_LANE_COUNT];
} spool;

static uint64_t smaller_of(uint64_t a, uint64_t b) { return a < b ? a : b; }

static uint64_t excess_of(uint64_t a, uint64_t b) { return a > b ? a - b : 0; }

static void write_chunk(void) {
  uint64_t age = kp_clock_ns(CLOCK_MONOTONIC) - kp_clock_origin().monotonic_ns;
  bool deflate =
      !spool.in_signal && spool.deflated + spool.used <= CHUNK_SIZE + age / NS_PER_DEFLATED_BYTE;
  if (deflate) {
    spool.deflated += spool.used;
  }
  if (spool.end != KP_TIMELINE_UNWRITABLE &&
      !kp_files_append(KP_CHUNK_TIMELINE, spool.chunk, spool.used, deflate,
                       spool.in_signal ? SIGNAL_PATIENCE_MS : -1)) {
    spool.end = KP_TIMELINE_UNWRITABLE;
  }
  spool.used = 0;
  kp_lanes_announce_room();
}

static void put_item(kp_timeline_item item, const uint64_t *numbers, size_t count, const void *data,
                     size_t size) {
  if (spool.used + ITEM_SIZE + size > CHUNK_SIZE) {
    write_chunk();
  }
  uint8_t body[ITEM_SIZE];
  size_t length = 0;
  for (size_t i = 0; i < count; i++) {
    length = (size_t)(kp_varint_put(body + length, numbers[i]) - body);
  }
  uint8_t *out = spool.used ? spool.chunk + spool.used : kp_varint_put(spool.chunk, spool.serial++);
  out = kp_varint_put(kp_varint_put(out, item), length + size);
  memcpy(out, body, length);
  if (size) {
    memcpy(out + length, data, size);
  }
  spool.used = (size_t)(out + length + size - spool.chunk);
}

static void put_three(kp_timeline_item item, uint64_t first, uint64_t second, uint64_t third) {
  put_item(item, (uint64_t[]){first, second, third}, 3, NULL, 0);
}

static void check_disk(void) {
  spool.disk_checked_at = kp_files_size();
  spool.disk_limit =
      kp_add_u64(spool.disk_checked_at, excess_of(kp_files_room(), spool.disk_reserve));
}

/* The bytes of names and records that the file can still take. */
static uint64_t room(void) {
  uint64_t size = kp_files_size() + spool.used;
  uint64_t left = excess_of(smaller_of(spool.limit, spool.disk_limit), size);
  /* Less the headers of chunks and items. */
  return excess_of(left, left / 1024 + KP_LANE_COUNT * 32);
}

/* Each table is counted before those that it refers to. False if they do not all fit. */
static bool put_names(void) {
  uint32_t groups = kp_group_count();
  uint32_t nodes = kp_node_count();
  uint32_t labels = kp_label_count();
  for (; spool.labels < labels && kp_label_at(spool.labels)->length < room(); spool.labels++) {
    const kp_label *label = kp_label_at(spool.labels);
    put_item(KP_ITEM_LABEL, NULL, 0, label->text, label->length);
  }
  for (; spool.labels == labels && spool.nodes < nodes && room(); spool.nodes++) {
    const kp_node *node = kp_node_at(spool.nodes);
    put_three(KP_ITEM_NODE, node->parent->id, node->label->id, node->kind);
  }
  bool whole = spool.labels == labels && spool.nodes == nodes;
  for (; whole && spool.groups < groups && room(); spool.groups++) {
    const kp_group *group = kp_group_at(spool.groups);
    put_three(KP_ITEM_GROUP, group->node->id, group->label->id, group->space_name->id);
  }
  return whole && spool.groups == groups;
}

static uint64_t waiting_in(uint32_t number) {
  kp_lane *lane = kp_lane_at(number);
  return lane ? excess_of(spool.heads[number], KP_LOAD(lane->tail)) : 0;
}

static void put_records(uint32_t number, uint64_t most) {
  kp_lane *lane = kp_lane_at(number);
  uint64_t waiting = waiting_in(number);
  uint64_t lane_number = number;
  for (uint64_t left = smaller_of(waiting, most); left > 0;) {
    if (spool.used + 2 * ITEM_SIZE > CHUNK_SIZE) {
      write_chunk();
    }
    uint64_t tail = KP_LOAD(lane->tail);
    uint64_t before_edge = lane->size - (tail & (lane->size - 1));
    size_t size = smaller_of(smaller_of(left, before_edge), CHUNK_SIZE - ITEM_SIZE - spool.used);
    put_item(KP_ITEM_RECORDS, &lane_number, 1, kp_lane_place(lane, tail), size);
    lane->tail = tail + size;
    left -= size;
  }
  if (waiting > most || (lane && lane->cut)) {
    put_item(KP_ITEM_CUT, &lane_number, 1, NULL, 0);
  }
}

/* The moment is taken first: whatever led up to an event before it is then in the round. */
static void write_round(bool always) {
  kp_timeline_end end = kp_lanes_end();
  kp_moment now = kp_clock_now();
  uint64_t waiting = 0;
  uint32_t busy_lanes = 0;
  for (uint32_t number = 0; number < KP_LANE_COUNT; number++) {
    kp_lane *lane = kp_lane_at(number);
    spool.heads[number] = lane ? lane->head : 0;
    waiting += waiting_in(number);
    busy_lanes += waiting_in(number) > 0;
  }
  if (!waiting && !always && !end) {
    return;
  }
  if (!spool.in_signal &&
      (kp_files_size() - spool.disk_checked_at > DISK_RECHECK || waiting > room())) {
    check_disk();
  }
  bool named = put_names();
  uint64_t most = UINT64_MAX;
  if (!named || waiting > room()) {
    most = named ? room() / busy_lanes : 0;
    end = spool.limit <= spool.disk_limit ? KP_TIMELINE_LIMIT : KP_TIMELINE_DISK_FULL;
  }
  for (uint32_t number = 0; number < KP_LANE_COUNT; number++) {
    put_records(number, most);
  }
  put_item(end ? KP_ITEM_LAST : KP_ITEM_ROUND, (uint64_t[]){now.ticks, now.monotonic_ns, end},
           end ? 3 : 2, NULL, 0);
  write_chunk();
  if (!spool.end) {
    spool.end = end;
  }
}

bool kp_spool_open(uint64_t limit_bytes) {
  spool.chunk = kp_pages_take(CHUNK_SIZE);
  if (!spool.chunk) {
    return false;
  }
  spool.limit = limit_bytes;
  spool.disk_reserve = smaller_of(DISK_RESERVE, kp_files_room() / 2);
  check_disk();
  /* The empty label and the root are not written. */
  spool.labels = spool.nodes = 1;
  kp_moment origin = kp_clock_origin();
  put_three(KP_ITEM_START, origin.ticks, origin.monotonic_ns, origin.real_ns);
  write_chunk();
  return true;
}

kp_timeline_end kp_spool_write(kp_round round) {
  bool in_signal = round == KP_ROUND_IN_SIGNAL;
  if (!kp_lock_within(&spool.lock, in_signal ? SIGNAL_PATIENCE_MS : PATIENCE_MS)) {
    return KP_TIMELINE_OPEN;
  }
  if (!spool.end) {
    spool.in_signal = in_signal;
    write_round(round != KP_ROUND_IF_NEEDED);
  }
  kp_timeline_end end = spool.end;
  kp_lock_drop(&spool.lock);
  if (end) {
    kp_lanes_stop(end);
  }
  return end;
}
