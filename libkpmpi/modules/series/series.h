/* What other modules tell the series. */
#ifndef KP_SERIES_MODULE_H
#define KP_SERIES_MODULE_H

#include "libkpmpi/record/node.h"

/* Moves work on a device into the bins in which it ran, however late it is reported. Call it just
 * before adding the work to the node's metric "gpu"; without it, work counts in the bin in which it
 * is added. Times are CLOCK_MONOTONIC nanoseconds. From any thread, but not in a signal handler. */
void kp_series_device(const kp_node *node, uint64_t start_ns, uint64_t end_ns);

/* The same for `work_ns` of work that was spread evenly between the two times. */
void kp_series_device_spread(const kp_node *node, uint64_t start_ns, uint64_t end_ns,
                             uint64_t work_ns);

#endif
