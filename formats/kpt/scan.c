#include "formats/kpt/scan.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "formats/base/hash.h"
#include "formats/base/utf8.h"

typedef struct {
  kp_contents *contents;
  kp_buffer entries; /* holds those of the contents */
  kp_index writers;
  kp_buffer inflated;
  kp_entry open; /* the profile whose chunks are being passed */
  bool is_open;
  uint32_t next_sequence;
  uint64_t appending_writer; /* that of the latest KP_CHUNK_MORE, while no other has followed */
} scanning;

static void note_damage(kp_contents *contents, const char *what, size_t offset) {
  if (contents->damage[0] == '\0') {
    snprintf(contents->damage, sizeof contents->damage, "%s at byte %zu", what, offset);
  }
}

static bool same_writer(const kp_origin *a, const kp_origin *b) {
  return a->writer == b->writer && a->rank == b->rank;
}

static bool supersedes(const kp_entry *entry, const kp_entry *held) {
  return entry->committed != held->committed ? entry->committed
                                             : entry->origin.sequence >= held->origin.sequence;
}

/* No writer commits two profiles under one number. Both are kept, for the caller to refuse. */
static bool contradicts(const kp_entry *entry, const kp_entry *held) {
  return entry->committed && held->committed && entry->origin.sequence == held->origin.sequence &&
         entry->digest != held->digest;
}

static bool close_entry(scanning *scan, kp_error *error) {
  kp_contents *contents = scan->contents;
  if (!scan->is_open) {
    return true;
  }
  scan->is_open = false;
  if (!scan->open.committed) {
    note_damage(contents, "truncated: a profile stops without its commit chunk", scan->open.end);
  }
  uint32_t hash = (uint32_t)kp_hash_mix(scan->open.origin.writer, scan->open.origin.rank);
  uint32_t probe = hash;
  for (uint32_t id; (id = kp_index_next(&scan->writers, hash, &probe)) != KP_NONE;) {
    kp_entry *held = &contents->entries[id];
    if (same_writer(&held->origin, &scan->open.origin) && !contradicts(&scan->open, held)) {
      if (supersedes(&scan->open, held)) {
        *held = scan->open;
      }
      return true;
    }
  }
  if (!kp_index_insert(&scan->writers, hash, (uint32_t)contents->count) ||
      !kp_buffer_append(&scan->entries, &scan->open, sizeof scan->open)) {
    return KP_FAIL(error, "out of memory");
  }
  contents->entries = (kp_entry *)scan->entries.data;
  contents->count++;
  return true;
}

static bool read_head(scanning *scan, const kp_chunk *chunk, kp_head *head, kp_error *error) {
  enum { MAX_HEAD = 4096 };
  kp_cursor in;
  if (!kp_chunk_open(chunk, &scan->inflated, &in, error)) {
    return false;
  }
  if (chunk->size > MAX_HEAD) {
    return KP_FAIL(error, "a profile's head passes the limit of %d bytes", MAX_HEAD);
  }
  size_t length = 0;
  const char *id = kp_cursor_bytes(&in, KP_RUN_ID_SIZE - 1, &length);
  kp_utf8_escape(head->run_id, sizeof head->run_id, id, length, true);
  head->started = kp_varint_get(&in);
  head->run_ranks = kp_varint_get_u32(&in, KP_MAX_RANKS);
  head->ranks = kp_varint_get_u32(&in, head->run_ranks);
  head->first_rank = kp_varint_get_u32(&in, head->run_ranks - head->ranks);
  head->merged = kp_varint_get_max(&in, 1);
  if (in.bad || head->ranks == 0 || (!head->merged && head->ranks != 1)) {
    return KP_FAIL(error, "corrupt: its counts of ranks are impossible (the limit is %d ranks)",
                   KP_MAX_RANKS);
  }
  return true;
}

static bool take_chunk(scanning *scan, const kp_chunk *chunk, size_t begin, size_t end,
                       kp_error *error) {
  if (chunk->type == KP_CHUNK_MORE) {
    scan->appending_writer = chunk->origin.writer;
  } else if (chunk->origin.writer != scan->appending_writer) {
    scan->appending_writer = 0;
  }
  if (chunk->type == KP_CHUNK_HEAD) {
    if (!close_entry(scan, error)) {
      return false;
    }
    scan->open = (kp_entry){.origin = chunk->origin, .begin = begin};
    scan->is_open = true;
    scan->next_sequence = chunk->origin.sequence;
    if (!read_head(scan, chunk, &scan->open.head, error)) {
      return false;
    }
  }
  bool follows = scan->is_open && same_writer(&chunk->origin, &scan->open.origin) &&
                 chunk->origin.sequence == scan->next_sequence;
  if (follows) {
    scan->next_sequence++;
    scan->open.end = end;
    scan->open.digest = kp_hash_mix(scan->open.digest, chunk->crc);
    scan->open.committed = chunk->type == KP_CHUNK_COMMIT;
    return !scan->open.committed || close_entry(scan, error);
  }
  if (kp_chunk_is_of_profile(chunk->type)) {
    note_damage(scan->contents, "corrupt: a chunk is missing or out of place", begin);
    return close_entry(scan, error);
  }
  return true;
}

bool kp_scan(const uint8_t *data, size_t size, bool mapped, kp_contents *contents,
             kp_error *error) {
  /* Gigabytes of timeline are checked by what reads them, not before every view. */
  enum { DROP_STEP = 4 << 20, LARGEST_CHECKED = 64 << 20 };
  size_t dropped = 0;
  *contents = (kp_contents){0};
  scanning scan = {.contents = contents};
  bool ok = true;
  bool any_chunk = false;
  for (size_t offset = 0; ok && offset < size;) {
    for (; mapped && offset - dropped >= DROP_STEP; dropped += DROP_STEP) {
      madvise((void *)(data + dropped), DROP_STEP, MADV_DONTNEED);
    }
    size_t begin = offset;
    kp_chunk chunk;
    kp_chunk_status status = KP_CHUNK_OK;
    size_t next = size > LARGEST_CHECKED ? kp_chunk_peek(data, size, offset, &chunk) : 0;
    if (next && !kp_chunk_is_of_profile(chunk.type)) {
      offset = next;
    } else {
      status = kp_chunk_next(data, size, &offset, &chunk);
    }
    if (status == KP_CHUNK_OK) {
      any_chunk = true;
      ok = take_chunk(&scan, &chunk, begin, offset, error);
    } else if (status != KP_CHUNK_CUT || offset < size || !scan.appending_writer) {
      note_damage(contents,
                  status == KP_CHUNK_CUT ? "truncated: it ends inside the chunk"
                                         : "corrupt: wrong checksum in the chunk",
                  begin);
      ok = close_entry(&scan, error);
    }
  }
  if (scan.appending_writer) {
    scan.is_open = false;
  }
  ok = ok && close_entry(&scan, error);
  kp_index_free(&scan.writers);
  free(scan.inflated.data);
  if (!ok || contents->count > 0) {
    return ok;
  }
  if (!any_chunk && !kp_chunk_has_marker(data, size)) {
    return KP_FAIL(error, size ? "not a .kpt file" : "the file is empty");
  }
  return KP_FAIL(error, "%s", contents->damage[0] ? contents->damage : "it holds no profile");
}
