/* The operations behind the application's open requests, by handle. The caller holds the ledger's
 * lock. */
#ifndef KP_REQUESTS_H
#define KP_REQUESTS_H

#include "libkpmpi/modules/mpi/ledger/channels.h"

/* A send, receive, probe or collective, with what is needed to complete it. */
typedef struct {
  kp_mpi_operation seen;
  uintptr_t request; /* 0 in a blocking call, and in an empty slot of the table */
  /* If it has been freed since, its id differs from that of `seen` or it is not alive. */
  kp_communicator *communicator;
  kp_peer *peer;      /* NULL for a receive with a wildcard */
  uint64_t bytes;     /* of a receive, what it has room for until its status tells */
  uint64_t ticket;    /* of a send's meeting, or 0 */
  uint64_t posted;    /* kp_work_clock when the main thread posted a receive, or else 0 */
  uint32_t serial;    /* tells a request from a later one with the same handle */
  int32_t local_peer; /* its rank in the communicator, or a constant of shim/call.h */
  bool is_persistent;
  bool is_active;
  bool is_cancelled; /* the application has asked for that */
  bool gets_no_status;
  /* Only in the copy of the call that has completed it: */
  bool has_received;
  bool ends_meeting;
} kp_pending;

/* A hash table with linear probing, which grows with the requests that are open at one time. A
 * pointer into it lasts until the next request is added or removed. */
typedef struct {
  kp_pending *slots;
  uint32_t mask;
  uint32_t count;
  uint32_t serial;
  uint64_t version; /* grows with every call that changes an entry */
} kp_request_table;

extern __attribute__((visibility("hidden"))) kp_request_table kp_requests;

static inline uint32_t kp_request_home(uintptr_t request) {
  return (uint32_t)(request * 0x9e3779b97f4a7c15U >> 40) & kp_requests.mask;
}

/* The slot that holds the request, or else the empty one where it belongs. */
static inline kp_pending *kp_request_slot(uintptr_t request) {
  uint32_t slot = kp_request_home(request);
  while (kp_requests.slots[slot].request && kp_requests.slots[slot].request != request) {
    slot = (slot + 1) & kp_requests.mask;
  }
  return &kp_requests.slots[slot];
}

/* The operation of that request, or NULL. */
static inline kp_pending *kp_request_find(uintptr_t request) {
  kp_pending *slot = kp_request_slot(request);
  return slot->request ? slot : NULL;
}

/* Doubles the table. False if there is no room. */
bool kp_requests_grow(void);

/* An entry for the request, in place of an earlier one, for kp_request_fill. NULL if there is no
 * room. */
static inline kp_pending *kp_request_add(uintptr_t request) {
  if (!request || request == kp_null_request ||
      (kp_requests.count > kp_requests.mask / 2 && !kp_requests_grow())) {
    return NULL;
  }
  kp_pending *slot = kp_request_slot(request);
  kp_requests.count += !slot->request;
  slot->request = request;
  slot->serial = ++kp_requests.serial;
  kp_requests.version++;
  return slot;
}

/* Gives a new entry the operation that has just been planned. */
static inline void kp_request_fill(kp_pending *entry, const kp_pending *operation) {
  uintptr_t request = entry->request;
  uint32_t serial = entry->serial;
  *entry = *operation;
  entry->request = request;
  entry->serial = serial;
}

/* The slow path of kp_request_remove. */
void kp_requests_close_gap(uint32_t gap);

static inline void kp_request_remove(kp_pending *entry) {
  uint32_t slot = (uint32_t)(entry - kp_requests.slots);
  entry->request = 0;
  kp_requests.count--;
  if (kp_requests.slots[(slot + 1) & kp_requests.mask].request) {
    kp_requests_close_gap(slot);
  }
}

#endif
