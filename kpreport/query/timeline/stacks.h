/* A run's tree as the stacks of a flame graph: each node's path, weighed by its own time. */
#ifndef KP_STACKS_H
#define KP_STACKS_H

#include "formats/model/label.h"
#include "formats/model/tree.h"
#include "kpreport/commands/cli/args.h"

/* Whether the root's own time may be shown as KP_OUTSIDE_LABEL, so that the stacks add up to the
 * wall time. Under a filter it is also all that was filtered out. */
bool kp_outside_is_known(const kp_args *args, const kp_profile *profile);

typedef struct {
  kp_profile *profile;
  kp_tree tree;
  bool shows_outside;
} kp_stacks;

/* Loads the selection, and has `write` put it out; that is false when out of memory. Returns the
 * exit status. */
int kp_stacks_export(const kp_args *args, bool (*write)(FILE *out, const kp_stacks *stacks));

/* The mean over ranks of KP_NODE_SELF or KP_NODE_GPU_SELF in whole nanoseconds. A node of weight 0
 * has no stack. */
uint64_t kp_stack_weight(const kp_stacks *stacks, kp_metric metric, uint32_t node);

/* The nodes of the stack from the top, which for the root is the root alone; returns how many. */
uint32_t kp_stack_frames(const kp_stacks *stacks, uint32_t node, uint32_t frames[KP_MAX_PATH]);

const char *kp_frame_label(const kp_stacks *stacks, uint32_t node);

/* Warns if the profile's ranks did not all finish, which these formats have no way to say. */
void kp_warn_if_unfinished(uint32_t unfinished_ranks);

#endif
