/* The nodes' figures of device work, which a device timer and sampled fences both add to. Only one
 * thread at a time may add to a node. */
#ifndef KP_GPU_DEVICE_TIME_H
#define KP_GPU_DEVICE_TIME_H

#include "libkpmpi/record/metrics.h"

extern kp_node_metric kp_gpu_time;
extern kp_node_metric kp_gpu_launches;

/* Declares them, and the error of estimates. */
void kp_device_time_declare(void);

/* What one estimate has added to a node so far, in nanoseconds. */
typedef struct {
  uint64_t time;
  uint64_t error;
} kp_credit;

/* Brings the node up to date with that estimate. The time
 * never falls, since others follow its growth: what was too much counts as error until later
 * launches have taken it up. The error is at least 1, which marks the time as an estimate. */
void kp_device_time_estimate(const kp_node *node, kp_credit *credit, double ns, double error_ns);

/* Adds `more` to the node and to the credit, with no floating-point arithmetic. */
void kp_device_time_extend(const kp_node *node, kp_credit *credit, kp_credit more);

/* Whether device work that is launched while the node is innermost is the node's own. A kernel of a
 * host back end may call cuBLAS, and that is not Kokkos's launch. */
static inline bool kp_is_kokkos_launch(const kp_node *node) {
  return node->kind == KP_KIND_COPY ||
         (kp_kind_is_kernel(node->kind) && (KP_LOAD(node->flags) & KP_NODE_ASYNC));
}

#endif
