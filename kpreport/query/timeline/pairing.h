/* Pairs the sends of a run's timelines with their receives, and each collective with the same one
 * on the other ranks. Viewers pair them by counting, so an export must leave out both ends of a
 * message if it lacks one: because of the window, a filter, --ranks or a timeline that ends early.
 *
 * MPI delivers in order on each channel, which is a communicator, sender, receiver and tag. So the
 * nth send belongs to the nth receive that was posted. Memory grows with the number of channels,
 * and by one bit for each message that is left out. */
#ifndef KP_PAIRING_H
#define KP_PAIRING_H

#include "kpreport/load/playback.h"

typedef struct kp_pairing kp_pairing;

/* The caller frees it with kp_pairing_free. */
kp_pairing *kp_pairing_new(kp_window window);
void kp_pairing_free(kp_pairing *pairing);

/* A kp_playback_visit whose context is the pairing. All ranks must be added, in rising order,
 * before any of the functions below is called. */
void kp_pairing_add_rank(kp_playback *playback, void *context);

/* One rank's end of a message or collective of which no end is missing. */
typedef struct {
  const kp_timeline_event *event; /* KP_ACTION_SEND, KP_ACTION_RECEIVED or KP_ACTION_COLLECTIVE */
  uint64_t id;                    /* the same at all ends */
  uint64_t index;                 /* of the event among the rank's MPI actions */
  uint64_t posted_index;          /* of a receive's KP_ACTION_RECEIVE_POSTED; else `index` */
} kp_paired_end;

/* Calls `visit` for each such end of the rank, in no particular order. The playback must be at its
 * start, and is there again afterwards. */
void kp_pairing_visit(kp_pairing *pairing, kp_playback *playback,
                      void (*visit)(const kp_paired_end *end, void *context), void *context);

/* A communicator, and the added ranks that used it. They belong to the pairing. */
typedef struct {
  uint64_t id;
  uint32_t *ranks; /* rising */
  uint32_t rank_count;
} kp_communicator;

/* Communicators are numbered from 0, which is MPI_COMM_WORLD and has every added rank. */
uint32_t kp_pairing_communicator_count(const kp_pairing *pairing);
const kp_communicator *kp_pairing_communicator(const kp_pairing *pairing, uint32_t number);

/* The number of the communicator with that id, and a rank's place in `ranks`; or KP_NONE. */
uint32_t kp_pairing_find_communicator(const kp_pairing *pairing, uint64_t id);
uint32_t kp_place_in_communicator(const kp_communicator *communicator, uint32_t rank);

#endif
