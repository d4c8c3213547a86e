/* Whether the rank gets anywhere, judged from outside by its nodes' counts, at no cost to the
 * hooks.
 */
#ifndef KP_STALL_PROGRESS_H
#define KP_STALL_PROGRESS_H

#include "libkpmpi/record/node.h"

/* Sums of the begins and ends so far. */
typedef struct {
  uint64_t work;
  uint64_t polls;
  uint64_t around_polls; /* fences, marks and regions that hold a poll: a waiting loop has these */
} kp_progress;

/* One thread at a time. */
kp_progress kp_progress_now(void);

static inline bool kp_has_progressed(kp_progress before, kp_progress after) {
  return after.work != before.work ||
         (after.around_polls != before.around_polls && after.polls == before.polls);
}

/* Whether the node is an MPI call that only asks whether something has happened. */
bool kp_is_poll(const kp_node *node);

#endif
