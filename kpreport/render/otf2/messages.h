/* One rank's messages and collectives as OTF2's MPI events. Only those are written of which the
 * pairing has every end. */
#ifndef KP_OTF2_MESSAGES_H
#define KP_OTF2_MESSAGES_H

#include <otf2/otf2.h>

#include "formats/base/buffer.h"
#include "kpreport/query/timeline/pairing.h"

typedef struct {
  const kp_pairing *pairing;
  const kp_playback *playback;
  kp_buffer paired; /* a bit for each of the rank's MPI actions */
  uint64_t index;   /* of the next action */
  void *requests;   /* a tree of tsearch, with those that are open */
} kp_otf2_messages;

/* What the end of a collective says. */
typedef struct {
  bool is_open;
  OTF2_CollectiveOp operation;
  OTF2_CommRef communicator;
  uint32_t root;
  uint64_t sent;
  uint64_t received;
} kp_otf2_collective;

/* The events of one thread, or of any other location. */
typedef struct {
  OTF2_EvtWriter *writer;
  uint64_t time;                 /* of the latest; OTF2 refuses an earlier one */
  kp_otf2_collective collective; /* the blocking one that the thread is in */
} kp_otf2_events;

/* The time to give the next event, which happened at `time`. */
static inline uint64_t kp_otf2_stamp(kp_otf2_events *events, uint64_t time) {
  if (time > events->time) {
    events->time = time;
  }
  return events->time;
}

/* The playback must be at its start. Both arguments are borrowed until the messages are closed. */
kp_otf2_messages kp_otf2_messages_open(kp_pairing *pairing, kp_playback *playback);
void kp_otf2_messages_close(kp_otf2_messages *messages);

/* Takes each of the rank's MPI actions in turn. `thread` is NULL if the action's call is not in the
 * trace. */
void kp_otf2_add_action(kp_otf2_messages *messages, kp_otf2_events *thread,
                        const kp_timeline_event *event);

/* Ends the blocking collective that the thread is in, if any. Call it before a region is left. */
void kp_otf2_end_collective(kp_otf2_events *thread, uint64_t time);

#endif
