/* Bytes in use per space over time, from a run's timeline. */
#ifndef KP_USAGE_H
#define KP_USAGE_H

#include "kpreport/load/playback.h"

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

/* Plays the rank back, and returns its series inside the window, each of at most `max_points`
 * points (16 or more). The caller frees them with kp_usage_free. */
kp_usage kp_usage_of_rank(kp_playback *playback, kp_window window, size_t max_points);
void kp_usage_free(kp_usage *usage);

/* Takes another rank's series, and keeps in `all` the one with the higher peak for each space. */
void kp_usage_keep_fullest(kp_usage *all, kp_usage rank);

#endif
