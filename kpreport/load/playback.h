/* Plays a run's timelines back rank by rank, on one time axis: nanoseconds since the first rank
 * started, whichever ranks are selected. */
#ifndef KP_PLAYBACK_H
#define KP_PLAYBACK_H

#include "kpreport/load/input.h"
#include "kpreport/read/timeline/replay.h"

typedef struct {
  uint64_t zero;     /* the first start, on the clock that the ranks share */
  bool compared;     /* the ranks' clocks were compared; else it is their real-time clocks */
  uint64_t error_ns; /* the most by which a comparison can be wrong */
} kp_time_axis;

/* A stretch of that axis, as --from and --to give it. Both ends are inside. */
typedef struct {
  uint64_t from;
  uint64_t to;
} kp_window;

#define KP_ALL_TIME ((kp_window){0, UINT64_MAX})

/* What --focus and --ignore make of a node: it goes, it only leads to a match, or it stays. */
typedef enum { KP_NODE_DROPPED, KP_NODE_LEADS, KP_NODE_KEPT } kp_node_fate;

/* One rank, for the length of a visit. */
typedef struct {
  const kp_profile *profile; /* the rank's, for its facts; ids of events do not refer to it */
  const kp_profile *names;   /* what they refer to */
  const kp_time_axis *axis;
  uint32_t rank;
  uint64_t start;
  kp_timeline_source source;
  kp_replay *replay;
  kp_node_fate *fates; /* by node of the names; NULL without --focus and --ignore */
  uint32_t fate_count;
} kp_playback;

static inline kp_node_fate kp_playback_fate(const kp_playback *playback, uint32_t node) {
  if (!playback->fates) {
    return KP_NODE_KEPT;
  }
  return node < playback->fate_count ? playback->fates[node] : KP_NODE_DROPPED;
}

/* Goes back to the timeline's start, for another pass with the same ids. It replaces `replay` and
 * `names`. */
void kp_playback_rewind(kp_playback *playback);

typedef void kp_playback_visit(kp_playback *playback, void *context);

/* Visits each rank that `options` selects and that has a timeline, and sets *played to how many
 * there were. A run without any is no error. Unless the options are quiet, it warns of timelines
 * that are missing or end early. */
bool kp_play_run(const kp_run *run, const kp_load_options *options, kp_playback_visit *visit,
                 void *context, size_t *played, kp_error *error);

#endif
