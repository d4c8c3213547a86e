#include "formats/base/varint.h"

kp_long_varint kp_varint_get_long(kp_cursor cursor) {
  uint64_t word = 0;
  kp_u128 value = 0;
  unsigned shift = 0;
  if (kp_varint_peek(&cursor, &word) && !kp_varint_stops(word)) {
    value = kp_varint_squeeze(word);
    cursor.at += sizeof word;
    shift = 7 * sizeof word;
    if (kp_varint_get_short(&cursor, &word)) {
      return (kp_long_varint){value | (kp_u128)word << shift, cursor};
    }
  }
  for (; cursor.at < cursor.end && (shift < 126 || *cursor.at < 4); shift += 7) {
    uint8_t byte = *cursor.at++;
    value |= (kp_u128)(byte & 0x7f) << shift;
    if (byte < 0x80) {
      return (kp_long_varint){value, cursor};
    }
  }
  cursor.bad = true;
  return (kp_long_varint){0, cursor};
}
