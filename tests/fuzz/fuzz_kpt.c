/* libFuzzer target for .kpt files, their timelines included. */
#include <stdlib.h>
#include <zlib.h>

#include "formats/kpt/decode.h"
#include "formats/model/merge.h"
#include "kpreport/read/timeline/replay.h"
#include "tests/fuzz/consume.h"
#include "tests/support/check.h"

enum { FLAGS_AT = 14, STORED_SIZE_AT = 40, SIZE_AT = 44, HEADER_CRC_AT = 48, CHUNK_CRC_AT = 52 };

static void put_u32(uint8_t *at, uLong value) {
  uint32_t bytes = htole32((uint32_t)value);
  memcpy(at, &bytes, sizeof bytes);
}

/* Gives each chunk the lengths and checksums that fit it, so that mutations reach the decoder. */
static void mend_chunks(uint8_t *at, uint8_t *end) {
  while (end - at >= KP_CHUNK_HEADER_SIZE && kp_chunk_has_marker(at, 8)) {
    uint8_t *payload = at + KP_CHUNK_HEADER_SIZE;
    uint8_t *next = memmem(payload, (size_t)(end - payload), at, 8);
    uInt size = (uInt)((next ? next : end) - payload);
    put_u32(at + STORED_SIZE_AT, size);
    if (!(at[FLAGS_AT] & KP_CHUNK_DEFLATED)) {
      put_u32(at + SIZE_AT, size);
    }
    uLong crc = crc32(0, at, HEADER_CRC_AT);
    put_u32(at + HEADER_CRC_AT, crc);
    put_u32(at + CHUNK_CRC_AT, crc32(crc, payload, size));
    at = payload + size;
  }
}

static void replay(const uint8_t *data, size_t size, const kp_entry *entry) {
  kp_timeline_source source = {.data = data, .size = size, .writer = entry->origin.writer};
  kp_timeline_start start;
  kp_replay *events = kp_timeline_find_start(source, &start) ? kp_replay_open(source, 0) : NULL;
  for (kp_timeline_event event; events && kp_replay_next(events, &event);) {
    CHECK(event.node < kp_row_count(kp_replay_names(events), KP_TABLE_NODES));
  }
  kp_replay_free(events);
}

/* As the loader does, this merges only profiles of one size whose ranks are their own. */
static bool fits(const kp_profile *all, const kp_profile *next, uint32_t last_rank) {
  return !all || (!next->head.merged && next->head.run_ranks == all->head.run_ranks &&
                  next->head.first_rank > last_rank);
}

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size) {
  uint8_t *data = malloc(size + !size);
  CHECK(data);
  mend_chunks(memcpy(data, input, size), data + size);
  kp_contents contents;
  kp_error error;
  kp_profile *all = NULL;
  kp_profile *spare = NULL;
  uint32_t last_rank = 0;
  bool scanned = kp_scan(data, size, false, &contents, &error);
  for (size_t i = 0; scanned && i < contents.count; i++) {
    kp_profile *next = kp_profile_decode(data, &contents.entries[i], spare, &error);
    replay(data, size, &contents.entries[i]);
    if (next && fits(all, next, last_rank)) {
      last_rank = next->head.merged ? KP_NONE : next->head.first_rank;
      CHECK(!all || kp_profile_merge(all, next));
      all = all ? all : next;
    }
    spare = next == all ? NULL : next;
  }
  kp_profile_free(spare);
  if (all) {
    kp_fuzz_consume(all);
  }
  kp_profile_free(all);
  free(contents.entries);
  free(data);
  return 0;
}
