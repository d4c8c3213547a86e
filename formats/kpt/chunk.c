#include "formats/kpt/chunk.h"

#include <stdlib.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

static const uint8_t marker[8] = {0x89, 'K', 'P', 'T', '\r', '\n', 0x1a, '\n'};

enum { HEADER_CRC_AT = 48, CHUNK_CRC_AT = 52 };

static void put_le(uint8_t *out, uint64_t value, int bytes) {
  for (int i = 0; i < bytes; i++) {
    out[i] = (uint8_t)(value >> 8 * i);
  }
}

static uint64_t get_le(const uint8_t *in, int bytes) {
  uint64_t value = 0;
  for (int i = 0; i < bytes; i++) {
    value |= (uint64_t)in[i] << 8 * i;
  }
  return value;
}

/* FNV-1a. */
uint64_t kp_run_key(const char *run_id) {
  uint64_t key = 0xcbf29ce484222325U;
  for (; *run_id; run_id++) {
    key = (key ^ (unsigned char)*run_id) * 0x100000001b3U;
  }
  return key;
}

static uLong chunk_crc(uLong header_crc, const kp_chunk *chunk) {
  return chunk->stored_size ? crc32(header_crc, chunk->stored, chunk->stored_size) : header_crc;
}

void kp_chunk_write_header(const kp_chunk *chunk, uint8_t header[KP_CHUNK_HEADER_SIZE]) {
  memcpy(header, marker, sizeof marker);
  put_le(header + 8, chunk->type, 4);
  put_le(header + 12, chunk->version, 2);
  put_le(header + 14, chunk->flags, 2);
  put_le(header + 16, chunk->origin.run, 8);
  put_le(header + 24, chunk->origin.writer, 8);
  put_le(header + 32, chunk->origin.rank, 4);
  put_le(header + 36, chunk->origin.sequence, 4);
  put_le(header + 40, chunk->stored_size, 4);
  put_le(header + 44, chunk->size, 4);
  uLong crc = crc32(0, header, HEADER_CRC_AT);
  put_le(header + HEADER_CRC_AT, crc, 4);
  put_le(header + CHUNK_CRC_AT, chunk_crc(crc, chunk), 4);
}

bool kp_chunk_has_marker(const void *data, size_t size) {
  return size > 0 && memcmp(data, marker, size < sizeof marker ? size : sizeof marker) == 0;
}

bool kp_chunk_is_near(const void *data, size_t size) {
  enum { NEAR = 512 };
  return kp_chunk_has_marker(data, size) ||
         (size > 0 && memmem(data, size < NEAR ? size : NEAR, marker, sizeof marker));
}

static kp_chunk_status parse_header(const uint8_t *header, size_t size, kp_chunk *chunk) {
  if (!kp_chunk_has_marker(header, size)) {
    return KP_CHUNK_CORRUPT;
  }
  if (size < KP_CHUNK_HEADER_SIZE) {
    return KP_CHUNK_CUT;
  }
  uLong crc = crc32(0, header, HEADER_CRC_AT);
  if (crc != get_le(header + HEADER_CRC_AT, 4)) {
    return KP_CHUNK_CORRUPT;
  }
  *chunk = (kp_chunk){
      .type = (uint32_t)get_le(header + 8, 4),
      .version = (uint16_t)get_le(header + 12, 2),
      .flags = (uint16_t)get_le(header + 14, 2),
      .origin = {get_le(header + 16, 8), get_le(header + 24, 8), (uint32_t)get_le(header + 32, 4),
                 (uint32_t)get_le(header + 36, 4)},
      .stored_size = (uint32_t)get_le(header + 40, 4),
      .size = (uint32_t)get_le(header + 44, 4),
      .stored = header + KP_CHUNK_HEADER_SIZE,
      .crc = (uint32_t)get_le(header + CHUNK_CRC_AT, 4),
  };
  return chunk->stored_size > size - KP_CHUNK_HEADER_SIZE ? KP_CHUNK_CUT : KP_CHUNK_OK;
}

size_t kp_chunk_peek(const uint8_t *data, size_t size, size_t offset, kp_chunk *chunk) {
  if (parse_header(data + offset, size - offset, chunk) != KP_CHUNK_OK) {
    return 0;
  }
  size_t next = offset + KP_CHUNK_HEADER_SIZE + chunk->stored_size;
  return kp_chunk_has_marker(data + next, size - next) ? next : 0;
}

bool kp_chunk_next_trusted(const uint8_t *data, size_t size, size_t *offset, kp_chunk *chunk) {
  bool whole = parse_header(data + *offset, size - *offset, chunk) == KP_CHUNK_OK;
  *offset = whole ? *offset + KP_CHUNK_HEADER_SIZE + chunk->stored_size : size;
  return whole;
}

kp_chunk_status kp_chunk_next(const uint8_t *data, size_t size, size_t *offset, kp_chunk *chunk) {
  const uint8_t *header = data + *offset;
  kp_chunk_status status = parse_header(header, size - *offset, chunk);
  if (status == KP_CHUNK_OK && chunk_crc(get_le(header + HEADER_CRC_AT, 4), chunk) != chunk->crc) {
    status = KP_CHUNK_CORRUPT;
  }
  if (status == KP_CHUNK_OK) {
    *offset += KP_CHUNK_HEADER_SIZE + (size_t)chunk->stored_size;
  } else {
    const uint8_t *next = memmem(data + *offset + 1, size - *offset - 1, marker, sizeof marker);
    *offset = next ? (size_t)(next - data) : size;
  }
  return status;
}

/* The chunk's CRC has vouched for these bytes, so zlib's own checksum is passed over. */
static int inflate_payload(const kp_chunk *chunk, uint8_t *out) {
  enum { ZLIB_HEADER_SIZE = 2, RAW_DEFLATE = -15 };
  if (chunk->stored_size < ZLIB_HEADER_SIZE) {
    return Z_DATA_ERROR;
  }
  z_stream stream = {.next_in = chunk->stored + ZLIB_HEADER_SIZE,
                     .avail_in = chunk->stored_size - ZLIB_HEADER_SIZE,
                     .next_out = out,
                     .avail_out = chunk->size + 1};
  int status = inflateInit2(&stream, RAW_DEFLATE);
  if (status == Z_OK) {
    status = inflate(&stream, Z_FINISH);
    inflateEnd(&stream);
  }
  return status == Z_STREAM_END && stream.avail_out != 1 ? Z_DATA_ERROR : status;
}

bool kp_chunk_open(const kp_chunk *chunk, kp_buffer *inflated, kp_cursor *payload,
                   kp_error *error) {
  if (chunk->version > KP_CHUNK_VERSION || chunk->flags > KP_CHUNK_DEFLATED) {
    return KP_FAIL(
        error, "it is in the newer format version %u, and this kpmpi reads up to %d: upgrade kpmpi",
        chunk->version, KP_CHUNK_VERSION);
  }
  if (chunk->size > KP_CHUNK_MAX_SIZE) {
    return KP_FAIL(error, "a chunk inflates to %u bytes, past the limit of %d MiB", chunk->size,
                   KP_CHUNK_MAX_SIZE >> 20);
  }
  if (!(chunk->flags & KP_CHUNK_DEFLATED)) {
    if (chunk->size != chunk->stored_size) {
      return KP_FAIL(error, "a chunk's two lengths differ");
    }
    *payload = (kp_cursor){chunk->stored, chunk->stored + chunk->stored_size, false};
    return true;
  }
  if (inflated->capacity <= chunk->size) {
    free(inflated->data);
    inflated->data = malloc((size_t)chunk->size + 1);
    inflated->capacity = inflated->data ? (size_t)chunk->size + 1 : 0;
  }
  int status = inflated->data ? inflate_payload(chunk, inflated->data) : Z_MEM_ERROR;
  if (status == Z_MEM_ERROR) {
    return KP_FAIL(error, "out of memory");
  }
  if (status != Z_STREAM_END) {
    return KP_FAIL(error, "a chunk does not inflate to the %u bytes it declares", chunk->size);
  }
  *payload = (kp_cursor){inflated->data, inflated->data + chunk->size, false};
  return true;
}
