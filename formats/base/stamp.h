/* What stands in for the build id of a binary that was linked without one: its size and time. */
#ifndef KP_STAMP_H
#define KP_STAMP_H

#include <stdio.h>
#include <sys/stat.h>

/* Holds a stamp, or a build id of up to 64 bytes in hex. */
enum { KP_BUILD_ID_SIZE = 129 };

static inline void kp_stamp_text(char out[KP_BUILD_ID_SIZE], const struct stat *file) {
  snprintf(out, KP_BUILD_ID_SIZE, "stamp-%lld-%lld", (long long)file->st_size,
           (long long)file->st_mtime);
}

static inline void kp_build_id_text(char out[KP_BUILD_ID_SIZE], const unsigned char *id,
                                    size_t size) {
  out[0] = '\0';
  for (size_t i = 0; i < size && i < KP_BUILD_ID_SIZE / 2; i++) {
    snprintf(out + 2 * i, 3, "%02x", id[i]);
  }
}

#endif
