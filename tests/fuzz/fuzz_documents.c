/* libFuzzer target for JSON reports and the kokkos-tools formats. */
#include "kpreport/base/text_file.h"
#include "kpreport/read/document.h"
#include "tests/fuzz/consume.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  kp_bytes bytes = {.data = data, .size = size};
  kp_error error;
  uint64_t started = 0;
  kp_format format = kp_bytes_inflate(&bytes, &error) ? kp_document_format(&bytes, &started, &error)
                                                      : KP_FORMAT_NONE;
  kp_document_place place = {"host-1.dat", "run", 0, kp_format_is_timer(format)};
  kp_profile *profile =
      format == KP_FORMAT_NONE ? NULL : kp_document_read(&bytes, format, &place, &error);
  if (profile) {
    kp_fuzz_consume(profile);
  }
  kp_profile_free(profile);
  kp_bytes_free(&bytes);
  return 0;
}
