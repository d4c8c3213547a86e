#include "tests/fuzz/consume.h"

#include "formats/base/utf8.h"
#include "kpreport/query/sites/binary.h"
#include "kpreport/read/document.h"
#include "kpreport/render/json/write.h"
#include "tests/support/check.h"

/* In place of the reader of binaries, which would open whatever files the input names. */
kp_binary *kp_binary_open(const char *path, const char *build_id, bool with_lines) {
  (void)path;
  (void)build_id;
  (void)with_lines;
  return NULL;
}

void kp_binary_close(kp_binary *binary) { (void)binary; }

bool kp_binary_frames(kp_binary *binary, uint64_t address, kp_frame_visitor *visit, void *context) {
  (void)binary;
  (void)address;
  (void)visit;
  (void)context;
  return false;
}

void kp_fuzz_consume(const kp_profile *profile) {
  char *text = NULL;
  size_t size = 0;
  FILE *out = open_memstream(&text, &size);
  CHECK(out);
  kp_report_write(out, profile);
  CHECK(fclose(out) == 0);
  CHECK(kp_utf8_valid(text, size) && !memchr(text, '\033', size));
  kp_bytes bytes = {0};
  kp_error error = {""};
  kp_bytes_replace(&bytes, text, size);
  kp_profile *again =
      kp_document_read(&bytes, KP_FORMAT_REPORT, &(kp_document_place){"", "", 0, 0}, &error);
  CHECK_TEXT(error.text, "");
  CHECK(kp_row_count(again, KP_TABLE_NODES) == kp_row_count(profile, KP_TABLE_NODES));
  kp_profile_free(again);
  kp_bytes_free(&bytes);
}
