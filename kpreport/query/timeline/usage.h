/* Bytes in use per space over time, from a run's timeline. */
#ifndef KP_USAGE_H
#define KP_USAGE_H

#include "kpreport/query/timeline/playback.h"
#include "kpreport/query/timeline/window.h"

/* `bytes` are in use from `time` on: nanoseconds since the first rank started. */
typedef struct {
  uint64_t time;
  uint64_t bytes;
} kp_usage_point;

/* One space on one rank, as steps in order of time, from the rank's start to the end of its
 * timeline. Every point is a true one. Where there were more than were asked for, each stretch of
 * time keeps its highest, its lowest and its last, so the peak is always among them. */
typedef struct {
  char *space;
  uint32_t rank;
  kp_usage_point peak;
  kp_usage_point *points;
  size_t count;
  bool thinned;
} kp_usage_series;

typedef struct {
  kp_usage_series *series; /* by name of the space */
  size_t count;
} kp_usage;

/* One rank's series inside the window. False when out of memory; free it either way. */
bool kp_usage_of_rank(kp_playback *playback, kp_window window, size_t max_points, kp_usage *usage);

/* For each space, the series of the selected rank with the highest peak, in at most `max_points`
 * points (16 or more). A run without a timeline has none, which is no error. Free it with
 * kp_usage_free either way. */
bool kp_usage_load(const kp_run *run, const kp_load_options *options, size_t max_points,
                   kp_usage *usage, kp_error *error);
void kp_usage_free(kp_usage *usage);

#endif
