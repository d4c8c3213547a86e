/* A call path as text, for printing and for typing: its labels joined by "/". A label that holds a
 * "/" or starts with a double quote stands in double quotes, with its own quotes doubled:
 *   solve/"I/O"/write      is the path solve, I/O, write. */
#ifndef KP_PATH_H
#define KP_PATH_H

#include <stddef.h>

/* The most bytes, with the NUL, that kp_path_put_label writes for a label of `length` bytes. */
#define KP_PATH_LABEL_SIZE(length) (2 * (length) + 3)

/* Writes the label as it stands in a path, with a NUL. Returns the address of that NUL. */
char *kp_path_put_label(char *out, const char *label);

/* The bytes that the first label of `path` takes, with its quotes. A "/" or the end follows. */
size_t kp_path_label_length(const char *path);

/* The first label of *path without its quotes, and moves *path past it and its "/". The caller
 * frees the label. NULL when out of memory. */
char *kp_path_take_label(const char **path);

#endif
