/* Numbers of every length read back, however near the end of their bytes they lie. */
#include "formats/base/varint.h"
#include "tests/support/check.h"

enum { MOST_PADDING = 17 };

/* A block of just that size, so that a sanitizer sees any read past it. */
static uint8_t *exact_copy(const uint8_t *bytes, size_t size) {
  uint8_t *copy = malloc(size + !size);
  CHECK(copy);
  return memcpy(copy, bytes, size);
}

static void check_number(kp_u128 value, size_t bits) {
  uint8_t bytes[KP_VARINT_MAX + MOST_PADDING];
  memset(bytes, 0xff, sizeof bytes);
  size_t length = (size_t)(kp_varint_put_wide(bytes, value) - bytes);
  CHECK(length == (bits + 6) / 7);
  for (size_t size = 0; size <= length + MOST_PADDING; size++) {
    uint8_t *copy = exact_copy(bytes, size);
    kp_cursor wide = {copy, copy + size, false};
    kp_cursor narrow = wide;
    bool whole = size >= length;
    CHECK(kp_varint_get_wide(&wide) == (whole ? value : 0) && wide.bad == !whole);
    CHECK(!whole || wide.at == copy + length);
    bool fits = whole && bits <= 64;
    CHECK(kp_varint_get(&narrow) == (fits ? value : 0) && narrow.bad == !fits);
    free(copy);
  }
}

static void check_too_large(void) {
  uint8_t bytes[2 * KP_VARINT_MAX];
  memset(bytes, 0xff, sizeof bytes);
  bytes[KP_VARINT_MAX - 1] = 4;
  kp_cursor cursor = {bytes, bytes + sizeof bytes, false};
  CHECK(kp_varint_get_wide(&cursor) == 0 && cursor.bad);
}

int main(void) {
  uint64_t seed = 1;
  for (size_t bits = 1; bits <= 128; bits++) {
    kp_u128 top = (kp_u128)1 << (bits - 1);
    kp_u128 noise = (kp_u128)next_random(&seed) << 64;
    noise |= next_random(&seed);
    check_number(top, bits);
    check_number(top | (top - 1), bits);
    check_number(top | (noise & (top - 1)), bits);
  }
  check_too_large();
  CHECK(kp_zigzag(-2) == 3 && kp_unzigzag(kp_zigzag(INT64_MIN)) == INT64_MIN);
  return 0;
}
