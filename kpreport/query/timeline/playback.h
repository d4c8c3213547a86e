/* Plays a run's timelines back rank by rank, on one time axis: nanoseconds since the first rank
 * started, whichever ranks are selected. */
#ifndef KP_PLAYBACK_H
#define KP_PLAYBACK_H

#include "formats/base/buffer.h"
#include "kpreport/commands/cli/args.h"
#include "kpreport/load/input.h"
#include "kpreport/read/timeline/replay.h"

typedef struct {
  uint64_t zero;     /* the first start, on the clock that the ranks share */
  bool compared;     /* the ranks' clocks were compared; else it is their real-time clocks */
  uint64_t error_ns; /* the most by which a comparison can be wrong */
} kp_time_axis;

/* One rank, for the length of a visit. */
typedef struct {
  const kp_profile *profile; /* the rank's, for its facts; ids of events do not refer to it */
  const kp_profile *names;   /* what they refer to */
  const kp_time_axis *axis;
  uint32_t rank;
  uint64_t start;
  kp_replay *replay;
  kp_profile *kept; /* what --focus and --ignore leave of the names; NULL without them */
  kp_buffer kept_rows;
} kp_playback;

/* What --focus and --ignore make of a node. */
typedef enum { KP_NODE_DROPPED, KP_NODE_LEADS, KP_NODE_KEPT } kp_node_fate;
kp_node_fate kp_playback_fate(const kp_playback *playback, uint32_t node);

/* False means that memory ran out. */
typedef bool (*kp_playback_visit)(kp_playback *playback, void *context);

/* Visits each selected rank that has a timeline, and counts them. A run without any is no error.
 * Unless the options are quiet, it warns of timelines that are missing or end early. */
bool kp_play_run(const kp_run *run, const kp_load_options *options, kp_playback_visit visit,
                 void *context, size_t *played, kp_error *error);

/* The same for a command's selection, where no timeline is an error that says how to record one.
 * Returns the exit status. */
int kp_play_selected(const kp_args *args, kp_playback_visit visit, void *context);

#endif
