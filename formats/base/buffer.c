#include "formats/base/buffer.h"

#include <stdlib.h>
#include <string.h>

bool kp_buffer_append(void *buffer, const void *data, size_t size) {
  kp_buffer *into = buffer;
  if (!into->data || size > into->capacity - into->size) {
    size_t capacity = into->capacity + into->capacity / 2 + size + 4096;
    uint8_t *grown = realloc(into->data, capacity);
    if (!grown) {
      return false;
    }
    into->data = grown;
    into->capacity = capacity;
  }
  memcpy(into->data + into->size, data, size);
  into->size += size;
  return true;
}
