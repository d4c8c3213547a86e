/* How the kernels of a run were launched on the GPU, summed over the paths of each label. */
#ifndef KP_ANALYSIS_SHAPES_H
#define KP_ANALYSIS_SHAPES_H

#include "formats/model/shapes.h"

/* The launches of one label that ran one function with grids of about one size. All but the times
 * are those of the costliest path. A figure that was not recorded is NAN. */
typedef struct {
  uint32_t node;    /* that path */
  uint32_t row;     /* its row in the table of shapes */
  double time_ns;   /* on the GPU, as the mean over ranks */
  double launch_ns; /* of one launch */
  double grid[3];
  double block[3];
  double blocks;
  double threads;      /* of a block */
  double registers;    /* of a thread */
  double shared_bytes; /* of a block, static and dynamic */
  double local_bytes;  /* of a thread */
  double occupancy;    /* the share of a multiprocessor's warps that it can keep resident */
  double multiprocessors;
  double room; /* how many of its blocks the device can hold at once */
} kp_shape;

typedef struct {
  kp_shape *items; /* the costliest first; the caller frees them */
  uint32_t count;
} kp_shapes;

/* `items` is NULL when out of memory. */
kp_shapes kp_shapes_of(const kp_profile *profile);

/* The share of its room on the device that the grid takes, up to 1; NAN if unknown. */
static inline double kp_shape_fill(const kp_shape *shape) {
  return shape->blocks > shape->room ? 1 : shape->blocks / shape->room;
}

typedef struct {
  char text[3 * sizeof "18446744073709551616"];
} kp_extents_text;

/* A grid or a block, as "256" or "1x128" or "16x2x4". */
kp_extents_text kp_extents(const double extents[3]);

#endif
