/* Plays one rank's timeline back as events, trusting no byte, in memory that does not grow with its
 * length. Whatever the file holds, each begin gets its end, and on one thread they nest. */
#ifndef KP_TIMELINE_REPLAY_H
#define KP_TIMELINE_REPLAY_H

#include "formats/kpt/timeline_record.h"
#include "formats/model/profile.h"
#include "kpreport/read/timeline/source.h"

/* Ids are those of kp_replay_names; times are nanoseconds. */
typedef struct {
  kp_record_kind kind; /* any but KP_RECORD_THREAD and KP_RECORD_JUMP */
  uint32_t thread;
  uint32_t node;  /* the root for a section; for an MPI action its MPI call, or else the root */
  uint32_t label; /* of the node, the View or the section */
  uint32_t space;
  uint32_t device;
  uint32_t stream;
  bool unfinished; /* it ends only because the timeline does */
  uint64_t
      start; /* of what ends, stops or ran on a device, or of an MPI action's call; else `time` */
  uint64_t time;
  uint64_t bytes;   /* of a copy, an MPI call, an allocation or a free */
  uint64_t pointer; /* of an allocation or free; the destination of a copy */
  uint64_t in_use;  /* in the space, after an allocation or free */
  kp_mpi_action action;
} kp_timeline_event;

typedef struct kp_replay kp_replay;

/* `shift` is the time that the timeline's start is to have. The caller frees the replay. */
kp_replay *kp_replay_open(kp_timeline_source source, uint64_t shift);
void kp_replay_free(kp_replay *replay);

/* The next event, in order of time but for work on devices; false when there are no more. */
bool kp_replay_next(kp_replay *replay, kp_timeline_event *event);

/* A profile without figures that names the events so far. It stays the replay's. */
const kp_profile *kp_replay_names(const kp_replay *replay);

typedef struct {
  kp_timeline_end end;
  uint64_t time;
} kp_replay_outcome;

/* How and when it ended, once there are no more events. */
kp_replay_outcome kp_replay_result(const kp_replay *replay);

#endif
