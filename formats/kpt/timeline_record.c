#include "formats/kpt/timeline_record.h"

static uint8_t *put_head(uint8_t *out, uint64_t step, uint32_t id, unsigned code) {
  out = kp_varint_put(out, step << KP_FORM_BITS | KP_FORM_LONG);
  return kp_varint_put(out, (uint64_t)id << KP_LONG_BITS | code);
}

static uint8_t *put_action(kp_record_coder *coder, uint8_t *out, const kp_lane_record *record) {
  const kp_mpi_action *action = &record->action;
  const uint64_t fields[KP_ACTION_FIELDS] = {action->request, action->peer, action->tag,
                                             action->bytes, action->communicator};
  uint64_t *last = coder->actions[action->kind];
  uint32_t id = action->kind;
  for (unsigned i = 0; i < KP_ACTION_FIELDS; i++) {
    id |= (uint32_t)(fields[i] != last[i]) << (KP_ACTION_KIND_BITS + i);
  }
  out = put_head(out, record->time - coder->time, id, KP_RECORD_ACTION);
  for (unsigned i = 0; i < KP_ACTION_FIELDS; i++) {
    if (fields[i] != last[i]) {
      out = kp_varint_put(out, kp_zigzag((int64_t)(fields[i] - last[i])));
      last[i] = fields[i];
    }
  }
  coder->time = record->time;
  return out;
}

uint8_t *kp_record_put_long(kp_record_coder *coder, uint8_t *out, const kp_lane_record *record) {
  if (record->thread != coder->thread) {
    out = put_head(out, 0, record->thread, KP_RECORD_THREAD);
    coder->thread = record->thread;
  }
  if (record->time - coder->time > UINT64_MAX >> KP_FORM_BITS) {
    out = put_head(out, 0, 0, KP_RECORD_JUMP);
    out = kp_varint_put(out, kp_zigzag((int64_t)(record->time - coder->time)));
    coder->time = record->time;
  }
  if (record->kind == KP_RECORD_ACTION) {
    return put_action(coder, out, record);
  }
  struct kp_record_slot *slot = &coder->slots[record->id % KP_RECORD_SLOTS];
  unsigned changed = (record->bytes != slot->bytes ? KP_LONG_BYTES : 0U) |
                     (record->pointer != slot->pointer ? KP_LONG_POINTER : 0U);
  out = put_head(out, record->time - coder->time, record->id, record->kind | changed);
  if (changed & KP_LONG_BYTES) {
    out = kp_varint_put(out, record->bytes);
  }
  if (changed & KP_LONG_POINTER) {
    out = kp_varint_put(out, kp_zigzag((int64_t)(record->pointer - slot->pointer)));
  }
  *slot = (struct kp_record_slot){record->bytes, record->pointer};
  coder->time = record->time;
  if (record->kind == KP_RECORD_BEGIN) {
    coder->node = record->id;
  }
  return out;
}

static void get_action(kp_record_coder *coder, kp_cursor *in, kp_lane_record *record) {
  kp_mpi_action_kind kind = record->id % (1U << KP_ACTION_KIND_BITS);
  uint32_t changed = record->id >> KP_ACTION_KIND_BITS;
  if (kind >= KP_ACTION_KINDS || changed >> KP_ACTION_FIELDS) {
    in->bad = true;
    return;
  }
  uint64_t *fields = coder->actions[kind];
  for (unsigned i = 0; i < KP_ACTION_FIELDS; i++) {
    if (changed >> i & 1) {
      fields[i] += (uint64_t)kp_unzigzag(kp_varint_get(in));
    }
  }
  record->action = (kp_mpi_action){.kind = kind,
                                   .request = fields[0],
                                   .peer = (uint32_t)fields[1],
                                   .tag = (uint32_t)fields[2],
                                   .bytes = fields[3],
                                   .communicator = fields[4]};
}

static void get_long(kp_record_coder *coder, kp_cursor *in, kp_lane_record *record) {
  uint64_t code = kp_varint_get_max(in, ((uint64_t)1 << (32 + KP_LONG_BITS)) - 1);
  record->kind = (kp_record_kind)(code & KP_LONG_KIND);
  record->id = (uint32_t)(code >> KP_LONG_BITS);
  in->bad |= record->kind > KP_RECORD_ACTION;
  if (record->kind == KP_RECORD_THREAD) {
    coder->thread = record->id;
  } else if (record->kind == KP_RECORD_JUMP) {
    coder->time += (uint64_t)kp_unzigzag(kp_varint_get(in));
  } else if (record->kind == KP_RECORD_ACTION) {
    get_action(coder, in, record);
  } else {
    struct kp_record_slot *slot = &coder->slots[record->id % KP_RECORD_SLOTS];
    if (code & KP_LONG_BYTES) {
      slot->bytes = kp_varint_get(in);
    }
    slot->pointer += code & KP_LONG_POINTER ? (uint64_t)kp_unzigzag(kp_varint_get(in)) : 0;
    record->bytes = slot->bytes;
    record->pointer = slot->pointer;
  }
}

bool kp_record_get(kp_record_coder *coder, kp_cursor *in, kp_lane_record *record) {
  do {
    uint64_t head = kp_varint_get(in);
    unsigned form = head & KP_FORM_LONG;
    coder->time += head >> KP_FORM_BITS;
    *record = (kp_lane_record){.kind = form == KP_FORM_END ? KP_RECORD_END : KP_RECORD_BEGIN,
                               .thread = coder->thread,
                               .id = coder->node + 1,
                               .time = coder->time};
    if (form == KP_FORM_OTHER_NODE) {
      record->id = coder->node + (uint32_t)kp_unzigzag(kp_varint_get(in));
    } else if (form == KP_FORM_LONG) {
      get_long(coder, in, record);
    }
  } while (!in->bad && (record->kind == KP_RECORD_THREAD || record->kind == KP_RECORD_JUMP));
  if (record->kind == KP_RECORD_BEGIN) {
    coder->node = record->id;
  }
  return !in->bad;
}
