#include "kpreport/query/timeline/pairing.h"

#include <search.h>
#include <stdlib.h>
#include <sys/param.h>

#include "formats/base/hash.h"
#include "kpreport/read/timeline/array.h"

enum {
  /* Tags that differ by a multiple of this prime are counted together. That bounds the channels of
   * a program that takes a new tag for every message. */
  TAG_CLASSES = 65521,
  /* A receive that stays open while this many are posted after it loses its place in the order. */
  MAX_QUEUED = 1 << 16,
};

/* The collectives of a communicator are a channel too, with KP_NO_PEER at both ends. */
typedef struct {
  uint64_t communicator;
  uint32_t from;
  uint32_t to;
  uint64_t tag_class;
} channel_key;

/* A rank that sends to itself is at both sides. */
enum { SENDING, RECEIVING, SIDES };

typedef struct {
  channel_key key;
  uint64_t counted[SIDES]; /* by the walk that is under way */
  uint64_t complete;       /* the least that any end has counted */
  uint32_t ends;
  kp_buffer hidden; /* a bit for each message that some end does not show */
} channel;

struct kp_pairing {
  kp_window window;
  channel *channels;
  kp_index channel_index;
  kp_communicator *communicators;
  kp_index communicator_index;
};

/* A receive that waits for those that were posted before it. */
typedef struct {
  uint64_t request;
  uint64_t posted_index;
  uint64_t index;
  enum { OPEN, RECEIVED, ABANDONED } state;
  kp_timeline_event event;
} queued_receive;

/* One pass over one rank. The first has no `visit`, and only counts. */
typedef struct {
  kp_pairing *pairing;
  const kp_playback *playback;
  void (*visit)(const kp_paired_end *end, void *context);
  void *context;
  uint32_t *touched; /* the channels that it has counted on */
  size_t touched_count;
  queued_receive *queue; /* a ring */
  size_t oldest;
  size_t queued;
  void *open; /* a tree of tsearch, with the queued receives that are open */
} walk;

uint32_t kp_pairing_communicator_count(const kp_pairing *pairing) {
  return pairing->communicator_index.count;
}

const kp_communicator *kp_pairing_communicator(const kp_pairing *pairing, uint32_t number) {
  return &pairing->communicators[number];
}

uint32_t kp_pairing_find_communicator(const kp_pairing *pairing, uint64_t id) {
  uint32_t hash = (uint32_t)kp_hash_mix(id, 0);
  uint32_t probe = hash;
  uint32_t number = KP_NONE;
  do {
    number = kp_index_next(&pairing->communicator_index, hash, &probe);
  } while (number != KP_NONE && pairing->communicators[number].id != id);
  return number;
}

static int compare_ranks(const void *a, const void *b) {
  uint32_t first = *(const uint32_t *)a;
  uint32_t second = *(const uint32_t *)b;
  return (first > second) - (first < second);
}

uint32_t kp_place_in_communicator(const kp_communicator *communicator, uint32_t rank) {
  const uint32_t *found =
      bsearch(&rank, communicator->ranks, communicator->rank_count, sizeof rank, compare_ranks);
  return found ? (uint32_t)(found - communicator->ranks) : KP_NONE;
}

static void join_communicator(kp_pairing *pairing, uint64_t id, uint32_t rank) {
  uint32_t number = kp_pairing_find_communicator(pairing, id);
  if (number == KP_NONE) {
    number = kp_pairing_communicator_count(pairing);
    pairing->communicators = kp_xgrow(pairing->communicators, number, sizeof(kp_communicator));
    pairing->communicators[number] = (kp_communicator){.id = id};
    kp_check_memory(
        kp_index_insert(&pairing->communicator_index, (uint32_t)kp_hash_mix(id, 0), number));
  }
  kp_communicator *joined = &pairing->communicators[number];
  if (joined->rank_count == 0 || joined->ranks[joined->rank_count - 1] != rank) {
    joined->ranks = kp_xgrow(joined->ranks, joined->rank_count, sizeof rank);
    joined->ranks[joined->rank_count++] = rank;
  }
}

kp_pairing *kp_pairing_new(kp_window window) {
  kp_pairing *pairing = kp_xcalloc(1, sizeof *pairing);
  pairing->window = window;
  return pairing;
}

void kp_pairing_free(kp_pairing *pairing) {
  for (uint32_t i = 0; i < pairing->channel_index.count; i++) {
    free(pairing->channels[i].hidden.data);
  }
  for (uint32_t i = 0; i < kp_pairing_communicator_count(pairing); i++) {
    free(pairing->communicators[i].ranks);
  }
  kp_index_free(&pairing->channel_index);
  kp_index_free(&pairing->communicator_index);
  free(pairing->channels);
  free(pairing->communicators);
  free(pairing);
}

static channel_key key_of(const kp_mpi_action *action, uint32_t rank) {
  channel_key key = {action->communicator, KP_NO_PEER, KP_NO_PEER, 0};
  if (action->kind != KP_ACTION_COLLECTIVE) {
    bool sends = action->kind == KP_ACTION_SEND;
    key.from = sends ? rank : action->peer;
    key.to = sends ? action->peer : rank;
    key.tag_class = action->tag % TAG_CLASSES;
  }
  return key;
}

static uint64_t hash_of(const channel_key *key) {
  return kp_hash_bytes((const char *)key, sizeof *key, 0);
}

static uint32_t find_channel(kp_pairing *pairing, channel_key key) {
  uint32_t hash = (uint32_t)hash_of(&key);
  uint32_t probe = hash;
  uint32_t number = KP_NONE;
  while ((number = kp_index_next(&pairing->channel_index, hash, &probe)) != KP_NONE) {
    if (memcmp(&pairing->channels[number].key, &key, sizeof key) == 0) {
      return number;
    }
  }
  number = pairing->channel_index.count;
  pairing->channels = kp_xgrow(pairing->channels, number, sizeof(channel));
  pairing->channels[number] = (channel){.key = key, .complete = UINT64_MAX};
  kp_check_memory(kp_index_insert(&pairing->channel_index, hash, number));
  return number;
}

/* A receive happens when it completes, and anything else when its call begins. */
static bool is_shown(const walk *pass, const kp_timeline_event *event) {
  uint64_t time = event->action.kind == KP_ACTION_RECEIVED ? event->time : event->start;
  return event->node != KP_ROOT && kp_playback_fate(pass->playback, event->node) == KP_NODE_KEPT &&
         time >= pass->pairing->window.from && time <= pass->pairing->window.to;
}

static bool is_whole(const kp_pairing *pairing, const channel *on, uint64_t sequence) {
  uint32_t ends = SIDES;
  if (on->key.from == KP_NO_PEER && on->key.to == KP_NO_PEER) {
    uint32_t number = kp_pairing_find_communicator(pairing, on->key.communicator);
    ends = number == KP_NONE ? UINT32_MAX : pairing->communicators[number].rank_count;
  }
  return on->ends == ends && sequence < on->complete && !kp_bit_is_set(&on->hidden, sequence);
}

/* Takes the ends of each channel in their order. */
static void count_end(walk *pass, const kp_timeline_event *event, uint64_t index,
                      uint64_t posted_index) {
  const kp_mpi_action *action = &event->action;
  uint32_t number = find_channel(pass->pairing, key_of(action, pass->playback->rank));
  channel *on = &pass->pairing->channels[number];
  if (on->counted[SENDING] == 0 && on->counted[RECEIVING] == 0) {
    pass->touched = kp_xgrow(pass->touched, pass->touched_count, sizeof number);
    pass->touched[pass->touched_count++] = number;
  }
  uint64_t sequence = on->counted[action->kind == KP_ACTION_RECEIVED ? RECEIVING : SENDING]++;
  if (!pass->visit) {
    join_communicator(pass->pairing, action->communicator, pass->playback->rank);
    if (!is_shown(pass, event)) {
      kp_set_bit(&on->hidden, sequence);
    }
  } else if (is_whole(pass->pairing, on, sequence)) {
    uint64_t id = kp_hash_mix(kp_hash_mix(hash_of(&on->key), action->tag), sequence);
    pass->visit(&(kp_paired_end){event, id, index, posted_index}, pass->context);
  }
}

static int compare_requests(const void *a, const void *b) {
  uint64_t first = ((const queued_receive *)a)->request;
  uint64_t second = ((const queued_receive *)b)->request;
  return (first > second) - (first < second);
}

/* Returns the open receive with that request, which is then no longer open; or NULL. */
static queued_receive *close_receive(walk *pass, uint64_t request) {
  queued_receive **found =
      tfind(&(queued_receive){.request = request}, &pass->open, compare_requests);
  if (!found) {
    return NULL;
  }
  queued_receive *receive = *found;
  tdelete(receive, &pass->open, compare_requests);
  receive->state = ABANDONED;
  return receive;
}

/* Counts the oldest receives as far as they have completed, and until at most `keep` are left. */
static void release_receives(walk *pass, size_t keep) {
  while (pass->queued > 0) {
    const queued_receive *receive = &pass->queue[pass->oldest];
    if (receive->state == OPEN && pass->queued <= keep) {
      return;
    }
    if (receive->state == OPEN) {
      close_receive(pass, receive->request);
    } else if (receive->state == RECEIVED) {
      count_end(pass, &receive->event, receive->index, receive->posted_index);
    }
    pass->oldest = (pass->oldest + 1) % MAX_QUEUED;
    pass->queued--;
  }
  pass->oldest = 0;
}

static queued_receive *queue_receive(walk *pass, uint64_t request, uint64_t index) {
  if (!pass->queue) {
    pass->queue = kp_xrealloc(NULL, MAX_QUEUED, sizeof *pass->queue);
  }
  queued_receive *receive = &pass->queue[(pass->oldest + pass->queued++) % MAX_QUEUED];
  *receive = (queued_receive){.request = request, .posted_index = index, .state = OPEN};
  return receive;
}

static void take_action(walk *pass, const kp_timeline_event *event, uint64_t index) {
  uint64_t request = event->action.request;
  queued_receive *receive = NULL;
  switch (event->action.kind) {
  case KP_ACTION_SEND:
  case KP_ACTION_COLLECTIVE:
    count_end(pass, event, index, index);
    break;
  case KP_ACTION_RECEIVE_POSTED:
    close_receive(pass, request);
    kp_allocated(tsearch(queue_receive(pass, request, index), &pass->open, compare_requests));
    break;
  case KP_ACTION_CANCELLED:
    close_receive(pass, request);
    break;
  case KP_ACTION_RECEIVED:
    receive = close_receive(pass, request);
    if (!receive) {
      receive = queue_receive(pass, request, index);
    }
    receive->state = RECEIVED;
    receive->index = index;
    receive->event = *event;
    break;
  default:
    break;
  }
  release_receives(pass, MAX_QUEUED - 1);
}

static void finish_channel(const walk *pass, channel *on) {
  for (unsigned side = 0; side < SIDES; side++) {
    if (!pass->visit && on->counted[side] > 0) {
      on->ends++;
      on->complete = MIN(on->complete, on->counted[side]);
    }
    on->counted[side] = 0;
  }
}

static void walk_rank(walk pass) {
  uint64_t index = 0;
  for (kp_timeline_event event; kp_replay_next(pass.playback->replay, &event);) {
    if (event.kind == KP_RECORD_ACTION) {
      take_action(&pass, &event, index++);
    }
  }
  release_receives(&pass, 0);
  for (size_t i = 0; i < pass.touched_count; i++) {
    finish_channel(&pass, &pass.pairing->channels[pass.touched[i]]);
  }
  free(pass.touched);
  free(pass.queue);
}

void kp_pairing_add_rank(kp_playback *playback, void *context) {
  join_communicator(context, 0, playback->rank);
  walk_rank((walk){.pairing = context, .playback = playback});
}

void kp_pairing_visit(kp_pairing *pairing, kp_playback *playback,
                      void (*visit)(const kp_paired_end *end, void *context), void *context) {
  if (pairing->channel_index.count > 0) {
    walk_rank((walk){.pairing = pairing, .playback = playback, .visit = visit, .context = context});
    kp_playback_rewind(playback);
  }
}
