/* Where a profile holds the counts of COUNTERS and the work that kpmpi_work declares. The library
 * declares these names, and kpreport looks them up. */
#ifndef KP_COUNTER_NAMES_H
#define KP_COUNTER_NAMES_H

#include <stdio.h>

#include "formats/model/schema.h"

enum { KP_MAX_COUNTERS = 8, KP_MAX_EVENT_NAME = 40 };

/* A table of the events that were counted, as the user spelt them, with each one's place from 1. */
#define KP_COUNTED_EVENTS "counted_events"
#define KP_COUNTER_PLACE "place"

/* A table of (node, event) with a row where the event had to share the processor's counters. Its
 * metrics are the node's own time in which the event was wanted, and in which it was counted. */
#define KP_SHARED_COUNTERS "shared_counters"
#define KP_COUNTER_WANTED "wanted"
#define KP_COUNTER_COUNTED "counted"

/* Node metrics. UINT64_MAX means that the sum has overflowed. */
#define KP_WORK_BYTES "work_bytes"
#define KP_WORK_FLOPS "work_flops"

typedef struct {
  char text[KP_MAX_METRIC_NAME + 1];
} kp_counter_name;

/* The name of an event's node metric, which includes the node's children. */
static inline kp_counter_name kp_counter_metric_name(const char *event) {
  kp_counter_name name;
  snprintf(name.text, sizeof name.text, "counter.%.*s", KP_MAX_EVENT_NAME, event);
  for (char *c = name.text; *c; c++) {
    if (*c >= 'A' && *c <= 'Z') {
      *c = (char)(*c - 'A' + 'a');
    }
  }
  return name;
}

#endif
