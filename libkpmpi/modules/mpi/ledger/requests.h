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
  uint64_t bytes;     /* of a send, and of a receive that gets no status */
  uint64_t ticket;    /* of a send's meeting, or 0 */
  uint32_t serial;    /* tells a request from a later one with the same handle */
  int32_t local_peer; /* its rank in the communicator, or a constant of shim/call.h */
  bool is_persistent;
  bool is_active;
  bool is_cancelled; /* the application has asked for that */
  bool gets_no_status;
} kp_pending;

/* Each pointer lasts until the next request is added or removed. */

/* The operation of that request, or NULL. */
kp_pending *kp_request_find(uintptr_t request);

/* Stores a copy of the operation under its request, in place of an earlier one. NULL if there is no
 * room. */
kp_pending *kp_request_add(const kp_pending *operation);

void kp_request_remove(kp_pending *operation);

#endif
