#include "kpreport/read/timeline/rounds.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "kpreport/base/memory.h"

/* Two rounds of a writer whose rings are all full take 38 MiB. */
enum { MAX_HELD = 64 << 20 };

/* 146 years, which leaves room to add to it. */
#define MAX_TIME ((uint64_t)1 << 62)

void kp_rounds_open(kp_rounds *rounds, kp_timeline_source source) {
  rounds->source = source;
  kp_timeline_names_open(&rounds->names);
}

void kp_rounds_free(kp_rounds *rounds) {
  for (size_t i = 0; i < KP_LANE_COUNT; i++) {
    free(rounds->lanes[i].bytes.data);
  }
  free(rounds->inflated.data);
  kp_timeline_names_free(&rounds->names);
}

void kp_rounds_reject(kp_rounds *rounds) {
  rounds->end = KP_TIMELINE_DAMAGED;
  rounds->over = true;
}

static uint64_t bounded(kp_u128 time) { return time < MAX_TIME ? (uint64_t)time : MAX_TIME; }

static uint64_t since_start(const kp_rounds *rounds, uint64_t monotonic_ns) {
  return monotonic_ns > rounds->start_ns ? bounded(monotonic_ns - rounds->start_ns) : 0;
}

static uint64_t scale(uint64_t ticks, kp_anchor from, kp_anchor to) {
  return to.ticks > from.ticks
             ? bounded((kp_u128)ticks * (to.ns - from.ns) / (to.ticks - from.ticks))
             : 0;
}

/* Between the round's anchors time follows the monotonic clock, which NTP steers and device records
 * use. Outside them it goes at the mean rate so far, since a short round's own rate is noise. */
static uint64_t time_of(const kp_rounds *rounds, uint64_t ticks) {
  kp_anchor previous = rounds->previous;
  kp_anchor latest = rounds->latest;
  if (ticks < previous.ticks) {
    uint64_t before = scale(previous.ticks - ticks, rounds->first, latest);
    return before < previous.ns ? previous.ns - before : 0;
  }
  return ticks <= latest.ticks
             ? previous.ns + scale(ticks - previous.ticks, previous, latest)
             : bounded((kp_u128)latest.ns + scale(ticks - latest.ticks, rounds->first, latest));
}

/* Only a lane that was cut may stop inside a record. */
static bool advance(kp_rounds *rounds, kp_lane_reader *lane) {
  lane->has_next = lane->read < lane->bytes.size;
  if (lane->has_next) {
    kp_cursor in = {lane->bytes.data + lane->read, lane->bytes.data + lane->bytes.size, false};
    lane->has_next = kp_record_get(&lane->coder, &in, &lane->next);
    lane->read = (size_t)(in.at - lane->bytes.data);
    if (!lane->has_next && !lane->cut) {
      kp_rounds_reject(rounds);
    }
  }
  /* The other threads' later records would give a false picture without this one's. */
  rounds->over |= !lane->has_next && lane->cut && lane != &rounds->lanes[KP_LANE_DEVICE];
  return lane->has_next;
}

static bool begin_round(kp_rounds *rounds, kp_cursor *body, bool last) {
  kp_anchor anchor = {.ticks = kp_varint_get(body)};
  anchor.ns = since_start(rounds, kp_varint_get(body));
  uint64_t end = last ? kp_varint_get_max(body, KP_TIMELINE_DAMAGED) : KP_TIMELINE_OPEN;
  if (body->bad || (last && !end)) {
    return false;
  }
  rounds->end = (kp_timeline_end)end;
  if (anchor.ticks > rounds->latest.ticks && anchor.ns >= rounds->latest.ns) {
    rounds->previous = rounds->latest;
    rounds->latest = anchor;
  }
  rounds->in_round = true;
  rounds->busy_count = 0;
  for (uint32_t number = 0; number < KP_LANE_COUNT; number++) {
    kp_lane_reader *lane = &rounds->lanes[number];
    if ((lane->has_next || advance(rounds, lane)) && number != KP_LANE_DEVICE) {
      rounds->busy[rounds->busy_count++] = (uint8_t)number;
    }
  }
  return true;
}

static void end_round(kp_rounds *rounds) {
  for (size_t i = 0; i < KP_LANE_COUNT; i++) {
    kp_lane_reader *lane = &rounds->lanes[i];
    if (lane->read > 0) {
      rounds->held -= lane->read;
      lane->bytes.size -= lane->read;
      memmove(lane->bytes.data, lane->bytes.data + lane->read, lane->bytes.size);
      lane->read = 0;
    }
    if (lane->bytes.size == 0) {
      free(lane->bytes.data);
      lane->bytes = (kp_buffer){0};
    }
  }
  rounds->reached = MAX(rounds->latest.ns, rounds->reached);
  rounds->in_round = false;
  rounds->over = rounds->end != KP_TIMELINE_OPEN;
}

static bool take_lane_item(kp_rounds *rounds, uint64_t item, kp_cursor *body) {
  kp_lane_reader *lane = &rounds->lanes[kp_varint_get_max(body, KP_LANE_COUNT - 1)];
  size_t size = (size_t)(body->end - body->at);
  if (body->bad || rounds->held + size > MAX_HELD) {
    return false;
  }
  if (item == KP_ITEM_CUT) {
    lane->cut = true;
    return true;
  }
  rounds->held += size;
  kp_check_memory(kp_buffer_append(&lane->bytes, body->at, size));
  return true;
}

static bool take_item(kp_rounds *rounds, uint64_t item, kp_cursor *body) {
  if (rounds->started == (item == KP_ITEM_START)) {
    return false;
  }
  switch (item) {
  case KP_ITEM_START:
    rounds->first = rounds->previous = rounds->latest = (kp_anchor){kp_varint_get(body), 0};
    rounds->start_ns = kp_varint_get(body);
    rounds->started = true;
    return !body->bad;
  case KP_ITEM_LABEL:
  case KP_ITEM_NODE:
  case KP_ITEM_GROUP:
    return kp_timeline_names_add(&rounds->names, (kp_timeline_item)item, body);
  case KP_ITEM_RECORDS:
  case KP_ITEM_CUT:
    return take_lane_item(rounds, item, body);
  case KP_ITEM_ROUND:
  case KP_ITEM_LAST:
    return begin_round(rounds, body, item == KP_ITEM_LAST);
  default:
    return true;
  }
}

/* Chunks that come again, as in a file joined to itself, are passed over. */
static bool open_chunk(kp_rounds *rounds) {
  kp_chunk chunk;
  kp_error ignored;
  if (!kp_source_next(&rounds->source, KP_CHUNK_TIMELINE, &chunk)) {
    rounds->over = true;
    return true;
  }
  if (!kp_chunk_open(&chunk, &rounds->inflated, &rounds->payload, &ignored)) {
    return false;
  }
  uint64_t serial = kp_varint_get(&rounds->payload);
  if (serial < rounds->serial) {
    rounds->payload.at = rounds->payload.end;
    return !rounds->payload.bad;
  }
  return serial == rounds->serial++ && !rounds->payload.bad;
}

static void read_item(kp_rounds *rounds) {
  uint64_t item = 0;
  kp_cursor body;
  bool ok = kp_item_next(&rounds->payload, &item, &body)
                ? take_item(rounds, item, &body)
                : !rounds->payload.bad && open_chunk(rounds);
  if (!ok) {
    kp_rounds_reject(rounds);
  }
}

static bool take_device_record(kp_rounds *rounds, kp_lane_record *record) {
  kp_lane_reader *lane = &rounds->lanes[KP_LANE_DEVICE];
  if (!lane->has_next) {
    return false;
  }
  *record = lane->next;
  record->kind = KP_RECORD_DEVICE;
  record->time = since_start(rounds, record->time);
  record->bytes = bounded(record->bytes);
  advance(rounds, lane);
  return true;
}

/* Records from after the round's moment wait for the next, which may hold earlier ones. */
static bool take_earliest_record(kp_rounds *rounds, kp_lane_record *record) {
  uint32_t earliest = 0;
  for (uint32_t i = 1; i < rounds->busy_count; i++) {
    if (rounds->lanes[rounds->busy[i]].next.time <
        rounds->lanes[rounds->busy[earliest]].next.time) {
      earliest = i;
    }
  }
  kp_lane_reader *lane = &rounds->lanes[rounds->busy[earliest]];
  if (rounds->busy_count == 0 ||
      (lane->next.time > rounds->latest.ticks && rounds->end != KP_TIMELINE_FINISHED)) {
    return false;
  }
  *record = lane->next;
  record->time = time_of(rounds, record->time);
  rounds->reached = MAX(record->time, rounds->reached);
  if (!advance(rounds, lane)) {
    rounds->busy[earliest] = rounds->busy[--rounds->busy_count];
  }
  return true;
}

bool kp_rounds_next(kp_rounds *rounds, kp_lane_record *record) {
  while (!rounds->over) {
    if (!rounds->in_round) {
      read_item(rounds);
    } else if (take_device_record(rounds, record) || take_earliest_record(rounds, record)) {
      return true;
    } else {
      end_round(rounds);
    }
  }
  return false;
}
