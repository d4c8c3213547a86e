/* A kp_buffer as an array that is indexed by id, and grows with zeros to hold any id. */
#ifndef KP_TIMELINE_ARRAY_H
#define KP_TIMELINE_ARRAY_H

#include "formats/base/buffer.h"
#include "kpreport/base/memory.h"

/* Returns the element, which stays where it is until the array next grows. */
static inline void *kp_array_at(kp_buffer *array, size_t index, size_t element_size) {
  static const uint8_t zeros[256];
  size_t needed = (index + 1) * element_size;
  while (array->size < needed) {
    size_t missing = needed - array->size;
    kp_check_memory(
        kp_buffer_append(array, zeros, missing < sizeof zeros ? missing : sizeof zeros));
  }
  return array->data + index * element_size;
}

/* The same for a set of bits, all clear at first. */
static inline void kp_set_bit(kp_buffer *bits, uint64_t index) {
  *(uint8_t *)kp_array_at(bits, index / 8, 1) |= (uint8_t)(1U << index % 8);
}

static inline bool kp_bit_is_set(const kp_buffer *bits, uint64_t index) {
  return index / 8 < bits->size && (bits->data[index / 8] >> index % 8 & 1);
}

#endif
