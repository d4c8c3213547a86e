/* Decoding and merging run inside the application: whichever allocation fails, they either say so
 * or give the right profile. */
#include "formats/base/buffer.h"
#include "formats/kpt/decode.h"
#include "formats/kpt/encode.h"
#include "tests/formats/random_run.h"

enum { RANKS = 3 };

void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *block, size_t size);

static long until_failure = -1;

void *__wrap_malloc(size_t size) { return until_failure-- == 0 ? NULL : __real_malloc(size); }

void *__wrap_calloc(size_t count, size_t size) {
  return until_failure-- == 0 ? NULL : __real_calloc(count, size);
}

void *__wrap_realloc(void *block, size_t size) {
  return until_failure-- == 0 ? NULL : __real_realloc(block, size);
}

static kp_profile *reduce(const kp_buffer messages[RANKS]) {
  kp_profile *all = kp_profile_new(&(kp_head){0});
  kp_profile *next = NULL;
  for (int rank = 0; all && rank < RANKS; rank++) {
    kp_error error;
    next = kp_profile_decode_whole(messages[rank].data, messages[rank].size, next, &error);
    CHECK(next || strstr(error.text, "out of memory"));
    if (!next || !kp_profile_merge(all, next)) {
      kp_profile_free(all);
      all = NULL;
    }
  }
  kp_profile_free(next);
  return all;
}

int main(void) {
  kp_buffer messages[RANKS] = {0};
  for (uint32_t rank = 0; rank < RANKS; rank++) {
    kp_profile *profile = random_rank(1, rank, RANKS);
    CHECK(rank > 0 || kp_profile_promote(profile));
    CHECK(kp_profile_encode(profile, (kp_origin){0}, true, kp_buffer_append, &messages[rank]));
    kp_profile_free(profile);
  }
  kp_profile *expected = reduce(messages);
  long failures = 0;
  for (bool failed = true; failed; failures++) {
    until_failure = failures;
    kp_profile *all = reduce(messages);
    failed = until_failure < 0;
    until_failure = -1;
    CHECK(all || failed);
    if (all) {
      check_same_content(all, expected);
    }
    kp_profile_free(all);
  }
  CHECK(failures > 100);
  kp_profile_free(expected);
  for (int rank = 0; rank < RANKS; rank++) {
    free(messages[rank].data);
  }
  return 0;
}
