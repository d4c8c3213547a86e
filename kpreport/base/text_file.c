#include "kpreport/base/text_file.h"

#include <iconv.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

#include "formats/base/utf8.h"
#include "kpreport/base/json_span.h"
#include "kpreport/base/memory.h"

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
  out->block = kp_xrealloc(out->block, out->size + more, 1);
  stream->next_out = (uint8_t *)out->block + out->size;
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
  kp_check_memory(inflateInit2(&stream, GZIP_WINDOW) == Z_OK);
  kp_bytes out = {0};
  bool ok = inflate_members(&stream, bytes, &out, error);
  inflateEnd(&stream);
  kp_bytes_replace(bytes, out.block, out.size);
  return ok;
}

static bool convert_utf16(kp_bytes *bytes, kp_error *error) {
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (converter == (iconv_t)-1) {
    return KP_FAIL(error, "it is in UTF-16, which this system cannot convert: save it as UTF-8");
  }
  char *in = (char *)bytes->data;
  size_t in_left = bytes->size;
  size_t out_left = bytes->size / 2 * 3;
  char *block = kp_xcalloc(out_left, 1);
  char *out = block;
  bool valid = iconv(converter, &in, &in_left, &out, &out_left) != (size_t)-1;
  iconv_close(converter);
  if (!valid) {
    kp_error_set(error, "not valid UTF-16 at byte %zu", bytes->size - in_left);
  }
  kp_bytes_replace(bytes, block, (size_t)(out - block));
  return valid;
}

bool kp_bytes_to_utf8(kp_bytes *bytes, kp_error *error) {
  if (bytes->size > KP_MAX_TEXT) {
    return too_large(error);
  }
  if (starts_with(bytes->data, bytes->size, "\xff\xfe") ||
      starts_with(bytes->data, bytes->size, "\xfe\xff")) {
    return convert_utf16(bytes, error);
  }
  while (starts_with(bytes->data, bytes->size, "\xef\xbb\xbf")) {
    bytes->data += 3;
    bytes->size -= 3;
  }
  return true;
}

bool kp_check_utf8(const kp_bytes *bytes, kp_error *error) {
  const char *text = (const char *)bytes->data;
  size_t line = 1;
  for (size_t at = 0; at < bytes->size; line++) {
    const char *end = memchr(text + at, '\n', bytes->size - at);
    size_t length = end ? (size_t)(end - text) - at : bytes->size - at;
    if (!kp_utf8_valid(text + at, length)) {
      return KP_FAIL(error,
                     "line %zu is not text in UTF-8, or in UTF-16 with a byte order mark: save the "
                     "file as UTF-8",
                     line);
    }
    at += length + 1;
  }
  return true;
}

bool kp_text_read(kp_bytes *bytes, const char *path, kp_error *error) {
  if (!kp_bytes_read(bytes, path, error) || !kp_bytes_inflate(bytes, error) ||
      !kp_bytes_to_utf8(bytes, error) || !kp_check_utf8(bytes, error)) {
    return false;
  }
  if (bytes->size == 0) {
    return KP_FAIL(error, "the file is empty");
  }
  return true;
}

cJSON *kp_read_json_file(const char *path, kp_error *error) {
  kp_bytes bytes;
  cJSON *value = NULL;
  if (kp_text_read(&bytes, path, error)) {
    value = kp_span_parse(kp_span_of(bytes.data, bytes.size), error);
  }
  if (!value) {
    kp_error_set(error, "%s: %s", path, error->text);
  }
  kp_bytes_free(&bytes);
  return value;
}
