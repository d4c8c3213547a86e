/* Where imbalance comes from. Each second is counted at one node: a kernel or copy with all that is
 * in it, and a region's own time without its children. Waiting is never a cause. */
#ifndef KP_CAUSES_H
#define KP_CAUSES_H

#include "formats/model/cell.h"

typedef struct {
  kp_stat time;
  double saving_ns; /* the slowest rank's time less the mean */
  uint32_t node;
  bool on_gpu;   /* `time` is device time */
  bool own_time; /* `time` leaves out the node's children */
  bool may_wait; /* a region's own time where MPI calls were not timed, so it may hold waiting */
} kp_cause;

typedef struct {
  kp_cause *items; /* the largest saving first, and all that may wait last; the caller frees them */
  size_t count;
  size_t unknown; /* nodes whose slowest rank the profile does not hold */
} kp_causes;

/* Lists the nodes with a saving above 0. False when out of memory. */
bool kp_find_causes(const kp_profile *profile, kp_causes *causes);

/* Just the first of them. */
bool kp_find_worst_cause(const kp_profile *profile, kp_causes *causes);

#endif
