/* The kernel timer's binary file: the wall time, and then a record for each label. */
#include <endian.h>
#include <string.h>

#include "formats/model/cell.h"
#include "kpreport/base/json_value.h"
#include "kpreport/read/kokkos_tools/kernel_timer.h"
#include "kpreport/read/kokkos_tools/old_format.h"
#include "kpreport/read/kokkos_tools/timer_profile.h"

/* A record is its length, then the name's length, the name, calls, seconds, squares and kind. */
enum { WALL_SIZE = 8, RECORD_OVERHEAD = 4 + 8 + 8 + 8 + 4 };

static uint32_t get_u32(const uint8_t *at) {
  uint32_t value;
  memcpy(&value, at, sizeof value);
  return le32toh(value);
}

static uint64_t get_u64(const uint8_t *at) { return get_u32(at) | (uint64_t)get_u32(at + 4) << 32; }

static double get_f64(const uint8_t *at) {
  uint64_t bits = get_u64(at);
  double value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

static bool lengths_agree(const uint8_t *record) {
  return get_u32(record) == (uint64_t)get_u32(record + 4) + RECORD_OVERHEAD;
}

bool kp_is_timer_dat(const uint8_t *data, size_t size) {
  double wall = size >= WALL_SIZE ? get_f64(data) : -1;
  if (size < WALL_SIZE + 8) {
    return wall > 1e-7 && wall < KP_MAX_OLD_SECONDS && memchr(data, 0, WALL_SIZE);
  }
  return wall >= 0 && wall < KP_MAX_OLD_SECONDS && lengths_agree(data + WALL_SIZE);
}

static bool read_record(kp_profile *profile, const uint8_t *record) {
  static const kp_kind kinds[] = {KP_KIND_FOR, KP_KIND_REDUCE, KP_KIND_SCAN, KP_KIND_REGION};
  uint32_t length = get_u32(record + 4);
  const uint8_t *figures = record + 8 + length;
  double seconds = get_f64(figures + 8);
  double squares = get_f64(figures + 16);
  uint32_t kind = get_u32(figures + 24);
  if (!(seconds >= 0 && seconds < KP_MAX_OLD_SECONDS && squares >= 0 &&
        squares < KP_MAX_OLD_SECONDS * KP_MAX_OLD_SECONDS && kind < sizeof kinds / sizeof *kinds)) {
    return false;
  }
  uint32_t node = kp_timer_add(profile, (const char *)record + 8, length, kinds[kind],
                               get_u64(figures), kp_whole(seconds * 1e9L));
  kp_put_squares(profile, KP_NODE_CALL_SQUARES, node, (kp_u128)(squares * 1e18L));
  return true;
}

bool kp_read_timer_dat(kp_profile *profile, const uint8_t *data, size_t size, const char *path,
                       kp_error *error) {
  kp_timer_start(profile);
  if (!kp_is_timer_dat(data, size)) {
    return KP_FAIL(error, "not a file of the kernel timer");
  }
  for (size_t at = WALL_SIZE; at < size; at += 4 + (size_t)get_u32(data + at)) {
    if (size - at < 8 || get_u32(data + at) > size - at - 4) {
      return KP_FAIL(error, "truncated: it ends inside the kernel timer's record at byte %zu", at);
    }
    if (!kp_old_profile_has_room(profile, error)) {
      return false;
    }
    if (!lengths_agree(data + at) || !read_record(profile, data + at)) {
      return KP_FAIL(error, "corrupt: the kernel timer's record at byte %zu is impossible", at);
    }
  }
  kp_timer_finish(profile, kp_whole(get_f64(data) * 1e9L), kp_timer_process_of(path, false));
  profile->unknown[KP_NODE_CALL_SQUARES] = false;
  return true;
}
