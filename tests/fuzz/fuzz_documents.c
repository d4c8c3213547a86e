/* libFuzzer target for JSON reports and the kokkos-tools formats. */
#include "kpreport/base/text_file.h"
#include "kpreport/read/document.h"
#include "tests/fuzz/consume.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  kp_bytes bytes = {.data = data, .size = size};
  kp_error error;
  kp_document document;
  kp_profile *profile = NULL;
  if (kp_bytes_inflate(&bytes, &error) &&
      kp_document_identify(&bytes, "host-1.dat", &document, &error)) {
    kp_document_place place = {"host-1.dat", "run", 0, document.is_one_rank};
    profile = kp_document_read(&bytes, document.format, &place, &error);
  }
  if (profile) {
    kp_fuzz_consume(profile);
  }
  kp_profile_free(profile);
  kp_bytes_free(&bytes);
  return 0;
}
