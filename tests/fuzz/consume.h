/* What the fuzzers do with a profile that a reader accepted. */
#ifndef KP_FUZZ_CONSUME_H
#define KP_FUZZ_CONSUME_H

#include "formats/model/profile.h"

/* Writes its report, and checks that the report is UTF-8 without control characters and that it
 * reads back. */
void kp_fuzz_consume(const kp_profile *profile);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#endif
