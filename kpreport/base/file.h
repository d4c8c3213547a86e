/* The bytes of a file: mapped if it is large, else read. Pipes and "-" are read to their end. */
#ifndef KP_FILE_H
#define KP_FILE_H

#include <stddef.h>
#include <stdint.h>

#include "formats/base/error.h"

/* All zeros is empty. The caller frees it with kp_bytes_free. */
typedef struct {
  const uint8_t *data;
  size_t size;
  uint64_t stamp;    /* changes when the file does; 0 for a pipe, which can be read only once */
  uint64_t modified; /* nanoseconds since 1970 */
  void *block;       /* what holds `data`; NULL if it is borrowed */
  size_t mapped;     /* the size of `block`, if that is a mapping */
} kp_bytes;

/* Fills `bytes` with the file at `path`. On false they are empty, and the error gives the cause, to
 * which the caller adds the file's name. */
bool kp_bytes_read(kp_bytes *bytes, const char *path, kp_error *error);

/* Frees the content, and takes a block from malloc in its place. */
void kp_bytes_replace(kp_bytes *bytes, void *block, size_t size);
void kp_bytes_free(kp_bytes *bytes);

#endif
