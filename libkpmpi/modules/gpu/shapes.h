/* The table of launch shapes (formats/model/shapes.h): how each node's kernels were launched. */
#ifndef KP_GPU_SHAPES_H
#define KP_GPU_SHAPES_H

#include "libkpmpi/modules/gpu/timer.h"
#include "libkpmpi/record/node.h"

/* Declares the table, in the module's `start`. */
void kp_shapes_declare(void);

/* Adds a kernel that ran for `node`. Only one thread at a time may call it. Past the limit on rows,
 * or without memory, new shapes are left out. */
void kp_shapes_add(kp_node *node, const kp_gpu_work *work);

#endif
