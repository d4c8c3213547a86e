/* What an MPI call did with other ranks, as a timeline records it (docs/timeline.md). */
#ifndef KP_MPI_ACTION_H
#define KP_MPI_ACTION_H

#include <stdint.h>

/* These numbers reach files, so they are never changed or reused. The comments say which members
 * of a kp_mpi_action each kind has; the others are 0. */
typedef enum {
  KP_ACTION_SEND,            /* all; the request is 0 for a blocking call */
  KP_ACTION_SEND_DONE,       /* the request */
  KP_ACTION_RECEIVE_POSTED,  /* the request */
  KP_ACTION_RECEIVED,        /* all, as the status gives them; the request as for a send */
  KP_ACTION_CANCELLED,       /* the request */
  KP_ACTION_COLLECTIVE,      /* all but the tag; the peer is the root or KP_NO_PEER */
  KP_ACTION_COLLECTIVE_DONE, /* the request */
  KP_ACTION_KINDS
} kp_mpi_action_kind;

#define KP_NO_PEER UINT32_MAX

typedef struct {
  kp_mpi_action_kind kind;
  uint32_t peer; /* a rank of MPI_COMM_WORLD */
  uint32_t tag;
  uint64_t communicator; /* the same on all of its ranks; 0 is MPI_COMM_WORLD */
  uint64_t bytes;
  uint64_t request; /* any number but 0 that stands for the request while it is open */
} kp_mpi_action;

#endif
