#include "kpreport/base/text_file.h"

#include <iconv.h>
#include <stdlib.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

#include "kpreport/base/json_span.h"

/* Reports inflate about tenfold. A file that passes this size and this ratio is a bomb, and is
 * refused before it has cost the time and memory of KP_MAX_TEXT. */
enum { ANY_RATIO_UP_TO = 64 << 20, MAX_RATIO = 100, GZIP_WINDOW = 15 + 16 };

static bool starts_with(const uint8_t *data, size_t size, const char *start) {
  return size >= strlen(start) && memcmp(data, start, strlen(start)) == 0;
}

static bool too_large(kp_error *error) {
  return KP_FAIL(error, "it passes the limit of %d MiB for text and JSON", KP_MAX_TEXT >> 20);
}

static bool grow_output(z_stream *stream, kp_bytes *out, size_t consumed, kp_error *error) {
  if (out->size > KP_MAX_TEXT) {
    return too_large(error);
  }
  if (out->size > ANY_RATIO_UP_TO && out->size / MAX_RATIO > consumed) {
    return KP_FAIL(error, "it inflates past the limit of %d MiB and %d times its size",
                   ANY_RATIO_UP_TO >> 20, MAX_RATIO);
  }
  size_t more = out->size < (8 << 20) ? out->size + (64 << 10) : 8 << 20;
  uint8_t *block = realloc(out->block, out->size + more);
  if (!block) {
    return KP_FAIL(error, "out of memory");
  }
  out->block = block;
  stream->next_out = block + out->size;
  stream->avail_out = (uInt)more;
  return true;
}

static bool inflate_members(z_stream *stream, const kp_bytes *in, kp_bytes *out, kp_error *error) {
  for (;;) {
    if (stream->avail_out == 0 && !grow_output(stream, out, in->size - stream->avail_in, error)) {
      return false;
    }
    int status = inflate(stream, Z_NO_FLUSH);
    out->size = (size_t)(stream->next_out - (uint8_t *)out->block);
    if (status == Z_STREAM_END) {
      if (!starts_with(stream->next_in, stream->avail_in, "\x1f\x8b")) {
        return true;
      }
      inflateReset(stream);
    } else if (status != Z_OK) {
      return KP_FAIL(error, status == Z_BUF_ERROR ? "truncated: its gzip data stops short"
                                                  : "corrupt: its gzip data does not inflate");
    }
  }
}

bool kp_bytes_inflate(kp_bytes *bytes, kp_error *error) {
  if (!starts_with(bytes->data, bytes->size, "\x1f\x8b")) {
    return true;
  }
  if (bytes->size > KP_MAX_TEXT) {
    return too_large(error);
  }
  z_stream stream = {.next_in = bytes->data, .avail_in = (uInt)bytes->size};
  if (inflateInit2(&stream, GZIP_WINDOW) != Z_OK) {
    return KP_FAIL(error, "out of memory");
  }
  kp_bytes out = {0};
  bool ok = inflate_members(&stream, bytes, &out, error);
  inflateEnd(&stream);
  kp_bytes_replace(bytes, out.block, out.size);
  return ok;
}

/* Text without a mark shows its encoding by the zeros in its first two, ASCII, characters. */
static const char *wide_encoding(const uint8_t *data, size_t size) {
  if (size < 4) {
    return NULL;
  }
  if (starts_with(data, size, "\xff\xfe") || (data[0] && !data[1] && data[2] && !data[3])) {
    return data[2] || data[3] ? "UTF-16LE" : "UTF-32LE";
  }
  if (starts_with(data, size, "\xfe\xff") || (!data[0] && data[1] && !data[2] && data[3])) {
    return "UTF-16BE";
  }
  return NULL;
}

static bool convert(kp_bytes *bytes, const char *encoding, kp_error *error) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (converter == (iconv_t)-1) {
    return KP_FAIL(error, "it is in %s, which this system cannot convert", encoding);
  }
  char *in = (char *)bytes->data;
  size_t in_left = bytes->size;
  size_t out_left = bytes->size / 2 * 3;
  char *block = malloc(out_left);
  char *out = block;
  bool ok = block && iconv(converter, &in, &in_left, &out, &out_left) != (size_t)-1;
  iconv_close(converter);
  if (!block) {
    return KP_FAIL(error, "out of memory");
  }
  size_t converted = bytes->size - in_left;
  kp_bytes_replace(bytes, block, (size_t)(out - block));
  return ok || KP_FAIL(error, "not valid %s at byte %zu", encoding, converted);
}

bool kp_bytes_to_utf8(kp_bytes *bytes, kp_error *error) {
  if (bytes->size > KP_MAX_TEXT) {
    return too_large(error);
  }
  const char *encoding = wide_encoding(bytes->data, bytes->size);
  if (encoding && !convert(bytes, encoding, error)) {
    return false;
  }
  while (starts_with(bytes->data, bytes->size, "\xef\xbb\xbf")) {
    bytes->data += 3;
    bytes->size -= 3;
  }
  return true;
}

cJSON *kp_read_json_file(const char *path, kp_error *error) {
  kp_bytes bytes;
  kp_error cause;
  cJSON *value = NULL;
  if (kp_bytes_read(&bytes, path, &cause) && kp_bytes_inflate(&bytes, &cause) &&
      kp_bytes_to_utf8(&bytes, &cause) && (bytes.size || KP_FAIL(&cause, "the file is empty"))) {
    value = kp_span_parse(kp_span_of(bytes.data, bytes.size), &cause);
  }
  if (!value) {
    kp_error_set(error, "%s: %s", path, cause.text);
  }
  kp_bytes_free(&bytes);
  return value;
}
