#include "kpreport/render/otf2/messages.h"

#include <search.h>
#include <stdlib.h>

#include "kpreport/read/timeline/array.h"
#include "kpreport/render/otf2/regions.h"

/* A request that has begun. MPIs give one handle to all requests that completed at once, so those
 * with the same handle form a queue. */
typedef struct request {
  uint64_t handle;
  uint64_t id; /* in the trace; 0 if its beginning was not written */
  kp_otf2_collective collective;
  struct request *next;
  struct request *last; /* set in the first of a queue */
} request;

static int compare_handles(const void *a, const void *b) {
  uint64_t first = ((const request *)a)->handle;
  uint64_t second = ((const request *)b)->handle;
  return (first > second) - (first < second);
}

static void open_request(kp_otf2_messages *messages, request opened) {
  request *added = kp_xcalloc(1, sizeof *added);
  *added = opened;
  request *first = *(request **)kp_allocated(tsearch(added, &messages->requests, compare_handles));
  if (first != added) {
    first->last->next = added;
  }
  first->last = added;
}

/* The oldest with that handle. Its id is 0 if there is none. */
static request close_request(kp_otf2_messages *messages, uint64_t handle) {
  request closed = {.handle = handle};
  request **place = tfind(&closed, &messages->requests, compare_handles);
  if (place) {
    request *first = *place;
    closed = *first;
    if (first->next) {
      first->next->last = first->last;
      *place = first->next;
    } else {
      tdelete(first, &messages->requests, compare_handles);
    }
    free(first);
  }
  return closed;
}

static void free_queue(void *first) {
  for (request *each = first, *next = NULL; each; each = next) {
    next = each->next;
    free(each);
  }
}

static void note_paired(const kp_paired_end *end, void *paired) {
  kp_set_bit(paired, end->index);
  kp_set_bit(paired, end->posted_index);
}

kp_otf2_messages kp_otf2_messages_open(kp_pairing *pairing, kp_playback *playback) {
  kp_otf2_messages messages = {.pairing = pairing, .playback = playback};
  kp_pairing_visit(pairing, playback, note_paired, &messages.paired);
  return messages;
}

void kp_otf2_messages_close(kp_otf2_messages *messages) {
  free(messages->paired.data);
  tdestroy(messages->requests, free_queue);
}

/* OTF2 names a peer by its place in the communicator. */
typedef struct {
  OTF2_CommRef communicator;
  uint32_t peer;
} address;

static address address_of(const kp_otf2_messages *messages, const kp_mpi_action *action) {
  uint32_t number = kp_pairing_find_communicator(messages->pairing, action->communicator);
  const kp_communicator *communicator = kp_pairing_communicator(messages->pairing, number);
  return (address){number, kp_place_in_communicator(communicator, action->peer)};
}

/* A node's bytes are the rank's own share, which says what it sent or what it received. */
static kp_otf2_collective collective_of(const kp_otf2_messages *messages,
                                        const kp_timeline_event *event) {
  const kp_mpi_action *action = &event->action;
  address root = address_of(messages, action);
  kp_otf2_collective collective = {.communicator = root.communicator,
                                   .root =
                                       root.peer == KP_NONE ? OTF2_COLLECTIVE_ROOT_NONE : root.peer,
                                   .sent = action->bytes};
  collective.is_open = kp_otf2_collective_of(kp_text(messages->playback->names, event->label),
                                             &collective.operation);
  bool is_root = action->peer == messages->playback->rank;
  switch (collective.operation) {
  case OTF2_COLLECTIVE_OP_BCAST:
    collective.sent = is_root ? action->bytes : 0;
    collective.received = is_root ? 0 : action->bytes;
    break;
  case OTF2_COLLECTIVE_OP_SCATTER:
  case OTF2_COLLECTIVE_OP_SCATTERV:
    collective.sent = 0;
    collective.received = action->bytes;
    break;
  case OTF2_COLLECTIVE_OP_REDUCE:
    collective.received = is_root ? action->bytes : 0;
    break;
  case OTF2_COLLECTIVE_OP_ALLREDUCE:
  case OTF2_COLLECTIVE_OP_ALLTOALL:
  case OTF2_COLLECTIVE_OP_SCAN:
    collective.received = action->bytes;
    break;
  default:
    break;
  }
  return collective;
}

static void begin_collective(const kp_otf2_messages *messages, kp_otf2_events *thread,
                             const kp_timeline_event *event, request *begun) {
  kp_otf2_collective collective = collective_of(messages, event);
  uint64_t time = kp_otf2_stamp(thread, event->start);
  if (!collective.is_open) {
    begun->id = 0;
  } else if (begun->handle) {
    begun->collective = collective;
    OTF2_EvtWriter_NonBlockingCollectiveRequest(thread->writer, NULL, time, begun->id);
  } else {
    kp_otf2_end_collective(thread, time);
    thread->collective = collective;
    OTF2_EvtWriter_MpiCollectiveBegin(thread->writer, NULL, time);
  }
}

void kp_otf2_end_collective(kp_otf2_events *thread, uint64_t time) {
  kp_otf2_collective *open = &thread->collective;
  if (open->is_open) {
    OTF2_EvtWriter_MpiCollectiveEnd(thread->writer, NULL, kp_otf2_stamp(thread, time),
                                    open->operation, open->communicator, open->root, open->sent,
                                    open->received);
    open->is_open = false;
  }
}

static void write_send(const kp_otf2_messages *messages, kp_otf2_events *thread,
                       const kp_timeline_event *event, const request *begun) {
  const kp_mpi_action *action = &event->action;
  address to = address_of(messages, action);
  uint64_t time = kp_otf2_stamp(thread, event->start);
  if (begun->handle) {
    OTF2_EvtWriter_MpiIsend(thread->writer, NULL, time, to.peer, to.communicator, action->tag,
                            action->bytes, begun->id);
  } else {
    OTF2_EvtWriter_MpiSend(thread->writer, NULL, time, to.peer, to.communicator, action->tag,
                           action->bytes);
  }
}

/* `thread` is NULL if nothing is to be written. */
static void begin(kp_otf2_messages *messages, kp_otf2_events *thread,
                  const kp_timeline_event *event) {
  request begun = {.handle = event->action.request, .id = thread ? messages->index + 1 : 0};
  if (thread && event->action.kind == KP_ACTION_SEND) {
    write_send(messages, thread, event, &begun);
  } else if (thread && event->action.kind == KP_ACTION_COLLECTIVE) {
    begin_collective(messages, thread, event, &begun);
  } else if (thread) {
    OTF2_EvtWriter_MpiIrecvRequest(thread->writer, NULL, kp_otf2_stamp(thread, event->start),
                                   begun.id);
  }
  if (begun.handle) {
    open_request(messages, begun);
  }
}

/* A receive that was posted outside the trace is written as a blocking one. */
static void write_receive(const kp_otf2_messages *messages, kp_otf2_events *thread,
                          const kp_timeline_event *event, const request *ended) {
  const kp_mpi_action *action = &event->action;
  address from = address_of(messages, action);
  uint64_t time = kp_otf2_stamp(thread, event->time);
  if (ended->id) {
    OTF2_EvtWriter_MpiIrecv(thread->writer, NULL, time, from.peer, from.communicator, action->tag,
                            action->bytes, ended->id);
  } else {
    OTF2_EvtWriter_MpiRecv(thread->writer, NULL, time, from.peer, from.communicator, action->tag,
                           action->bytes);
  }
}

static void write_completion(kp_otf2_events *thread, const kp_timeline_event *event,
                             const request *ended) {
  const kp_otf2_collective *collective = &ended->collective;
  uint64_t time = kp_otf2_stamp(thread, event->time);
  if (collective->is_open) {
    OTF2_EvtWriter_NonBlockingCollectiveComplete(thread->writer, NULL, time, collective->operation,
                                                 collective->communicator, collective->root,
                                                 collective->sent, collective->received, ended->id);
  } else if (event->action.kind == KP_ACTION_CANCELLED) {
    OTF2_EvtWriter_MpiRequestCancelled(thread->writer, NULL, time, ended->id);
  } else {
    OTF2_EvtWriter_MpiIsendComplete(thread->writer, NULL, time, ended->id);
  }
}

void kp_otf2_add_action(kp_otf2_messages *messages, kp_otf2_events *thread,
                        const kp_timeline_event *event) {
  kp_mpi_action_kind kind = event->action.kind;
  bool is_paired = kp_bit_is_set(&messages->paired, messages->index);
  if (kind == KP_ACTION_SEND || kind == KP_ACTION_RECEIVE_POSTED || kind == KP_ACTION_COLLECTIVE) {
    begin(messages, is_paired ? thread : NULL, event);
  } else {
    request ended = close_request(messages, event->action.request);
    if (thread && kind == KP_ACTION_RECEIVED && is_paired) {
      write_receive(messages, thread, event, &ended);
    } else if (thread && kind != KP_ACTION_RECEIVED && ended.id) {
      write_completion(thread, event, &ended);
    }
  }
  messages->index++;
}
