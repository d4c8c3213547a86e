/* One recorded binary, found again on this machine. Only local files are read, and only those of
 * the recorded build. */
#ifndef KP_BINARY_H
#define KP_BINARY_H

#include <stdbool.h>
#include <stdint.h>

/* The texts last for the length of a visit. */
typedef struct {
  const char *function; /* a linker symbol or a qualified name */
  const char *file;     /* NULL if unknown */
  uint32_t line;        /* 0 if unknown; `file` is then at most the name of the compiled file */
} kp_frame;

/* Returns true to end the walk. */
typedef bool kp_frame_visitor(const kp_frame *frame, void *context);

typedef struct kp_binary kp_binary;

/* NULL if neither the binary nor a debug file of that build is found, and without libdw. */
kp_binary *kp_binary_open(const char *path, const char *build_id);
void kp_binary_close(kp_binary *binary);

/* Visits the functions at the address, from the innermost inlined one out. False if it has none. */
bool kp_binary_frames(kp_binary *binary, uint64_t address, kp_frame_visitor *visit, void *context);

#endif
