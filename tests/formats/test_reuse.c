/* A profile that is decoded into a spare one is the same as one that is decoded afresh. */
#include "formats/base/buffer.h"
#include "formats/kpt/decode.h"
#include "formats/kpt/encode.h"
#include "tests/formats/random_run.h"

enum { STEPS = 3000, RANKS = 4 };

/* Mostly the rows of a recent one, at times with more at the end or merged with another rank. */
static kp_profile *next_profile(uint64_t *seed) {
  kp_profile *profile = random_rank(pick(seed, 3), 0, RANKS);
  for (uint32_t more = pick(seed, 3); more > 0; more--) {
    fill_row(profile, KP_TABLE_NODES, random_row(profile, KP_TABLE_NODES, seed), seed);
  }
  CHECK(kp_profile_derive(profile));
  if (pick(seed, 5) == 0) {
    kp_profile *other = random_rank(pick(seed, 3), 1, RANKS);
    CHECK(kp_profile_merge(profile, other));
    kp_profile_free(other);
  }
  return profile;
}

static kp_profile *decode_copy(const kp_profile *profile, kp_profile *spare) {
  kp_buffer bytes = {0};
  kp_error error;
  CHECK(kp_profile_encode(profile, (kp_origin){0}, false, kp_buffer_append, &bytes));
  kp_profile *copy = kp_profile_decode_whole(bytes.data, bytes.size, spare, &error);
  CHECK(copy);
  free(bytes.data);
  return copy;
}

/* Each row is found under its key, and the spare's rows that did not come again are not. */
static void check_index(const kp_profile *profile) {
  for (kp_table table = 0; table < KP_TABLE_COUNT; table++) {
    const kp_rows *rows = &profile->tables[table];
    for (uint32_t row = 0; row < rows->count || row < rows->expected; row++) {
      CHECK(kp_row_find(profile, table, rows->keys[row]) == (row < rows->count ? row : KP_NONE));
    }
  }
}

static void check_random_profiles(void) {
  uint64_t seed = 1;
  kp_profile *spare = NULL;
  for (int step = 0; step < STEPS; step++) {
    kp_profile *expected = next_profile(&seed);
    spare = decode_copy(expected, spare);
    check_same_content(expected, spare);
    check_index(spare);
    kp_profile_free(expected);
  }
  kp_profile_free(spare);
}

static void check_unused_strings_do_not_pile_up(void) {
  enum { JOB = 200, KERNELS = 50 };
  kp_profile *spare = NULL;
  for (uint32_t rank = 0; rank < JOB; rank++) {
    kp_profile *profile = kp_profile_new(&(kp_head){"run", 1, JOB, 1, rank, false});
    CHECK(profile);
    kp_row_add(profile, KP_TABLE_RANKS, (kp_key){0, 0, rank});
    char label[32];
    for (uint32_t kernel = 0; kernel < KERNELS; kernel++) {
      snprintf(label, sizeof label, "k%u.%u", rank, kernel);
      kp_row_add(profile, KP_TABLE_NODES, (kp_key){0, kp_intern_text(profile, label), KP_KIND_FOR});
    }
    spare = decode_copy(profile, spare);
    CHECK_TEXT(kp_node_label(spare, KERNELS), label);
    CHECK(spare->strings.count < 8 * KERNELS);
    kp_profile_free(profile);
  }
  kp_profile_free(spare);
}

int main(void) {
  check_random_profiles();
  check_unused_strings_do_not_pile_up();
  return 0;
}
