/* One recorded binary, found again on this machine. Only local files are read, and only those of
 * the recorded build. */
#ifndef KP_BINARY_H
#define KP_BINARY_H

#include "kpreport/query/sites/frame.h"

typedef struct kp_binary kp_binary;

/* NULL if neither the binary nor a debug file of that build is found, and without libdw. Without
 * `with_lines` only its symbols are read. */
kp_binary *kp_binary_open(const char *path, const char *build_id, bool with_lines);
void kp_binary_close(kp_binary *binary);

/* Visits the functions at the address, from the innermost inlined one out. False if it has none. */
bool kp_binary_frames(kp_binary *binary, uint64_t address, kp_frame_visitor *visit, void *context);

#endif
