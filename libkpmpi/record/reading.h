/* Reads a node's counters from any thread while its own thread goes on recording. All of it is
 * async-signal-safe. */
#ifndef KP_READING_H
#define KP_READING_H

#include "libkpmpi/record/node.h"

typedef struct {
  uint64_t calls;
  uint64_t ticks; /* of all calls up to now, or up to the end of the run */
  uint64_t open;  /* the open call's part of `ticks`, or UINT64_MAX */
  uint64_t start; /* the tick at which the latest call began */
} kp_reading;

kp_reading kp_node_read(const kp_node *node);

/* The ticks of the longest call that has ended. */
uint64_t kp_node_longest(const kp_node *node);

/* The same for the calls that have ended since this was last called. Only the series calls it. */
uint64_t kp_node_take_longest(kp_node *node);

#endif
