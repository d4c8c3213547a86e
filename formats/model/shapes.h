/* The table of how kernels were launched on a GPU. A row's key is the node that has the kernel's
 * time, the function on the device, and the power of two that its grid's blocks go up to. A row
 * gives the largest of its launches. */
#ifndef KP_SHAPES_H
#define KP_SHAPES_H

#include "formats/model/cell.h"

#define KP_SHAPE_TABLE "launch_shapes"

/* X(member, name, unit, rule). Those from `local` on are known only if `warp_slots` is not 0. */
#define KP_SHAPE_METRICS(X)                                                                        \
  X(timed_launches, "timed_launches", COUNT, TOTAL) /* not those that were estimated */            \
  X(timed, "timed", NS, TOTAL)                                                                     \
  X(grid_x, "grid_x", COUNT, MAX)                                                                  \
  X(grid_y, "grid_y", COUNT, MAX)                                                                  \
  X(grid_z, "grid_z", COUNT, MAX)                                                                  \
  X(block_x, "block_x", COUNT, MAX)                                                                \
  X(block_y, "block_y", COUNT, MAX)                                                                \
  X(block_z, "block_z", COUNT, MAX)                                                                \
  X(registers, "registers", COUNT, MAX)               /* of a thread */                            \
  X(static_shared, "static_shared_bytes", BYTES, MAX) /* of a block */                             \
  X(dynamic_shared, "dynamic_shared_bytes", BYTES, MAX)                                            \
  X(local, "local_bytes", BYTES, MAX)               /* of a thread */                              \
  X(resident_blocks, "resident_blocks", COUNT, MAX) /* that fit on one multiprocessor */           \
  X(resident_warps, "resident_warps", COUNT, MAX)                                                  \
  X(warp_slots, "warp_slots", COUNT, MAX)       /* of one multiprocessor */                        \
  X(occupancy, "occupancy_percent", COUNT, MAX) /* the quotient of those two, rounded */           \
  X(multiprocessors, "multiprocessors", COUNT, MAX)

/* What a profile lacks is KP_NO_TABLE, which has no rows, or KP_NO_METRIC, which reads as 0. */
typedef struct {
  kp_table table;
#define KP_SHAPE_MEMBER(member, ...) kp_metric member;
  KP_SHAPE_METRICS(KP_SHAPE_MEMBER)
#undef KP_SHAPE_MEMBER
} kp_shape_table;

/* Looks up the numbers that the table and its metrics have in the schema. */
kp_shape_table kp_shape_table_of(const kp_schema *schema);

#endif
