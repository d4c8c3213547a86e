/* A growing run of bytes. All zeros is an empty one; its owner frees `data`. */
#ifndef KP_BUFFER_H
#define KP_BUFFER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
  uint8_t *data;
  size_t size;
  size_t capacity;
} kp_buffer;

/* A kp_sink whose context is a kp_buffer. False when out of memory. */
bool kp_buffer_append(void *buffer, const void *data, size_t size);

#endif
