/* Gives the kernels of a graph the labels that Kokkos let slip while the graph was built. Kokkos
 * calls no hook when they run. It does call the usual ones for a kernel that is captured into a
 * graph, and it names the memory of a large functor after the kernel. Any thread may call these. */
#ifndef KP_GPU_GRAPH_LABELS_H
#define KP_GPU_GRAPH_LABELS_H

#include "libkpmpi/modules/gpu/timer.h"

/* The members of kp_gpu_sink that have these names. */
void kp_graph_node_added(uint64_t node);
void kp_graph_node_copied(uint64_t node, uint64_t original);
void kp_graph_function_added(const char *function);

/* The label of a graph's kernel, which lasts for ever, or NULL if Kokkos gave none. */
const char *kp_graph_label_of(const kp_gpu_work *work);

#endif
