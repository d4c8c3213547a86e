/* A run's tree as the stacks of a flame graph: each node's path, weighed by its own time. */
#ifndef KP_STACKS_H
#define KP_STACKS_H

#include "formats/model/tree.h"

typedef struct {
  const kp_profile *profile;
  kp_tree tree;
  /* Whether the root's own time has a stack, so that the stacks add up to the wall time. Under a
   * filter that time is also all that was filtered out. */
  bool shows_outside;
} kp_stacks;

/* The mean over ranks of KP_NODE_SELF or KP_NODE_GPU_SELF in whole nanoseconds. A node of weight 0
 * has no stack. */
uint64_t kp_stack_weight(const kp_stacks *stacks, kp_metric metric, uint32_t node);

/* The nodes of the stack from the top, which for the root is the root alone; returns how many. */
uint32_t kp_stack_frames(const kp_stacks *stacks, uint32_t node, uint32_t frames[KP_MAX_PATH]);

/* What a frame is called. The text is the profile's, or a constant. */
const char *kp_frame_label(const kp_profile *profile, uint32_t node);

#endif
