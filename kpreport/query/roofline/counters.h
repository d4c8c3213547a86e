/* The events that a run counted with COUNTERS, and the rates that follow from them. */
#ifndef KP_COUNTERS_H
#define KP_COUNTERS_H

#include "formats/model/counter_names.h"
#include "formats/model/profile.h"

typedef struct {
  char name[KP_MAX_EVENT_NAME + 1];
  kp_metric of_node; /* both include the children */
  kp_metric of_label;
  bool is_time; /* it counts nanoseconds */
} kp_counted_event;

/* One event divided by another, such as instructions per cycle. */
typedef struct {
  const char *title;
  uint32_t events[2]; /* places among the events: the dividend and the divisor */
  bool is_share;
} kp_counter_ratio;

typedef struct {
  kp_counted_event events[KP_MAX_COUNTERS];
  uint32_t event_count;
  kp_counter_ratio ratios[KP_MAX_COUNTERS];
  uint32_t ratio_count;
} kp_counters;

/* No events if the run counted none. */
kp_counters kp_counters_of(const kp_profile *profile);

/* For each row of the table of labels, and last for the whole run: the share of its time in which
 * the event had a counter of the processor. Below 1, its count is an estimate. The caller frees
 * the array. */
double *kp_counted_shares(const kp_profile *profile, const kp_counted_event *event);

#endif
