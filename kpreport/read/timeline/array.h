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

#endif
