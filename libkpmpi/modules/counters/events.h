/* The events of perf_event, by the names that perf gives them. */
#ifndef KP_COUNTER_EVENTS_H
#define KP_COUNTER_EVENTS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
  uint32_t type; /* these two are those of perf_event_attr */
  uint64_t config;
} kp_perf_event;

/* Looks up a name such as "cycles" or "L1-dcache-load-misses", or a raw code such as "r01c4".
 * False if there is no such event. */
bool kp_perf_event_find(const char *name, kp_perf_event *event);

/* Starts to count the event on one thread of this process. Returns a descriptor, which the caller
 * closes, or -1 with errno set. Reading it gives a kp_counter_reading. */
int kp_perf_event_open(kp_perf_event event, pid_t thread);

typedef struct {
  uint64_t count;
  uint64_t wanted_ns;  /* the time in which the thread ran */
  uint64_t counted_ns; /* the part of it in which the event had one of the processor's counters */
} kp_counter_reading;

#endif
