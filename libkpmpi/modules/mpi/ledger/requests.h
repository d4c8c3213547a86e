/* The operations behind the application's requests, by handle. The caller holds the ledger's lock.
 *
 * MPI gives the same handles out again and again. So an entry stays when its request is gone, as
 * one of unknown kind, and the next message with that handle can often use its route again. */
#ifndef KP_REQUESTS_H
#define KP_REQUESTS_H

#include "libkpmpi/modules/mpi/ledger/channels.h"

/* A send, receive, probe or collective, with what is needed to complete it. */
typedef struct {
  _Alignas(64) kp_mpi_operation seen;
  uintptr_t request; /* 0 in a blocking call, and in an empty slot of the table */
  /* If it has been freed since, its id differs from that of `seen` or it is not alive. */
  kp_communicator *communicator;
  kp_channel *channel; /* of a message that was begun with a peer and a tag, or else NULL */
  kp_peer *peer;       /* NULL for a receive with a wildcard */
  uint64_t bytes;      /* of a receive, what it has room for until its status tells */
  union {
    uint64_t ticket; /* of a send: that of its meeting, or 0 */
    uint64_t posted; /* of a receive: kp_work_clock when the main thread posted it, or else 0 */
  };
  uint64_t in_mpi_at_posting; /* of a receive that has `posted`: kp_ticks_in_mpi then */
  uint32_t serial;            /* tells a request from a later one with the same handle */
  int32_t local_peer;         /* its rank in the communicator, or a constant of shim/call.h */
  bool is_persistent;
  bool is_active;
  bool is_cancelled; /* the application has asked for that */
  bool gets_no_status;
} kp_pending;

/* A hash table with linear probing, which grows with the requests that are open at one time. Adding
 * a request may move the others. A pointer into it then leads to another request or to none, but
 * can always be read. */
typedef struct {
  kp_pending *slots;
  uint32_t mask;
  uint32_t shift; /* the bits that the mask lacks */
  uint32_t count;
  uint32_t serial;
} kp_request_table;

extern __attribute__((visibility("hidden"))) kp_request_table kp_requests;

static inline uint32_t kp_request_home(uintptr_t request) {
  return (uint32_t)request * 0x9e3779b1U >> kp_requests.shift;
}

/* The entry of that request, or NULL. */
kp_pending *kp_request_find(uintptr_t request);

/* The slow path of kp_request_entry. */
kp_pending *kp_request_add(uintptr_t request);

/* The entry of a new request, which may still hold the operation of an earlier one. If there is no
 * room, or the request is null, it is a stand-in whose `request` is 0. */
static inline kp_pending *kp_request_entry(uintptr_t request) {
  kp_pending *entry = &kp_requests.slots[kp_request_home(request)];
  if (KP_RARELY(entry->request != request)) {
    entry = kp_request_add(request);
  }
  entry->serial = ++kp_requests.serial;
  return entry;
}

/* The request is gone, and nothing is known of one that has its handle later. */
static inline void kp_request_forget(kp_pending *entry) {
  entry->seen.kind = KP_MPI_UNKNOWN;
  entry->is_persistent = entry->is_cancelled = entry->gets_no_status = false;
  entry->is_active = true;
}

#endif
