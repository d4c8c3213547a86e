/* Tells the lines that only pass a request on, such as the one at which a program makes all its
 * Views, from those that asked. A line is a wrapper's if different labels reach it from different
 * callers. */
#ifndef KP_WRAPPERS_H
#define KP_WRAPPERS_H

#include "formats/base/index.h"
#include "formats/model/stack.h"

typedef enum { KP_FOR_VIEW, KP_FOR_MPI_CALL, KP_FOR_OTHER } kp_stack_purpose;

/* All zeros knows of none. */
typedef struct {
  struct kp_line_use *uses;
  kp_index index;
} kp_wrappers;

/* The most frames that are looked at. Those that follow take the user's frames of one stack,
 * innermost first. */
enum { KP_MAX_WRAPPERS = 4 };

/* Notes that `label`, a text's id, came through these frames. */
void kp_wrappers_learn(kp_wrappers *wrappers, const kp_stack_frame *const *frames, uint32_t count,
                       uint32_t label, kp_stack_purpose purpose);

/* How many of the frames are wrappers'. It is less than `count`, which is at least 1. */
uint32_t kp_wrappers_count(const kp_wrappers *wrappers, const kp_stack_frame *const *frames,
                           uint32_t count);

void kp_wrappers_free(kp_wrappers *wrappers);

#endif
