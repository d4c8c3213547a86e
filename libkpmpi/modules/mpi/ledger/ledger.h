/* What this rank's MPI calls have been about, for modules that want to know: what a call waits for,
 * which collectives were begun, and what was sent to whom. Ranks are those of MPI_COMM_WORLD.
 *
 * The functions copy what they return, take no lock and are async-signal-safe. A copy can be torn
 * while the rank is making calls, and is exact while it stands still. */
#ifndef KP_MPI_LEDGER_H
#define KP_MPI_LEDGER_H

#include "libkpmpi/record/node.h"

/* MPI_ANY_SOURCE or MPI_ANY_TAG. As a peer it also stands for a process of another
 * job. */
#define KP_MPI_ANY UINT32_MAX

enum { KP_MPI_MAX_AWAITED = 64, KP_MPI_RECENT_COLLECTIVES = 8 };

typedef enum {
  KP_MPI_UNKNOWN, /* a request of a file or a window, or one that is older than the recording */
  KP_MPI_SEND,
  KP_MPI_RECEIVE,
  KP_MPI_PROBE,
  KP_MPI_COLLECTIVE,
  KP_MPI_NOTHING, /* a null or inactive request, or a message to or from MPI_PROC_NULL */
} kp_mpi_operation_kind;

/* A communicator's id is the same on all of its ranks, and 0 for MPI_COMM_WORLD. Communicators that
 * were made before the recording began share an id if they have the same members. */
typedef struct {
  kp_mpi_operation_kind kind;
  uint32_t peer; /* KP_MPI_ANY for a collective */
  uint32_t tag;
  uint32_t stack; /* id of the label with the backtrace of the call that began it, or 0 */
  uint64_t communicator;
  uint64_t number; /* of a collective on its communicator, or a send to its peer; from 1 */
} kp_mpi_operation;

typedef struct {
  const kp_node *node;
  uint32_t stack;
  bool is_open;
  bool needs_all; /* of its operations; otherwise it ends when any one is done */
  bool is_cut;    /* it has more operations than are listed */
  uint32_t count;
  kp_mpi_operation operations[KP_MPI_MAX_AWAITED]; /* none is KP_MPI_NOTHING */
} kp_mpi_call_view;

/* The open MPI call of the thread with that number, or else its latest. False if it has made none.
 * The operations of a wait or a test are those of its requests, of which some may be done. */
bool kp_mpi_latest_call(uint32_t thread, kp_mpi_call_view *call);

/* How many operations the rank has seen completed. A poll that finds nothing adds none. */
uint64_t kp_mpi_completed_operations(void);

/* Whether the rank has entered MPI_Finalize. */
bool kp_mpi_is_finalizing(void);

typedef struct {
  const kp_node *node; /* whose label is the call's name; NULL if it is not known */
  uint32_t stack;
} kp_mpi_collective;

typedef struct {
  uint64_t id;
  uint32_t size; /* of both groups of an intercommunicator; 0 in an entry that is not in use */
  uint64_t collectives; /* how many were begun, of any kind, MPI_Comm_dup and its like included */
  kp_mpi_collective recent[KP_MPI_RECENT_COLLECTIVES]; /* number n is at n % the length */
} kp_mpi_communicator_view;

/* The communicators that the rank has made or used, from index 0 on. False past the last. */
bool kp_mpi_communicator_at(uint32_t index, kp_mpi_communicator_view *communicator);

typedef struct {
  uint64_t communicator;
  uint32_t peer;
  uint32_t tag;
  uint64_t sends;      /* begun */
  uint64_t receives;   /* begun; one with a wildcard counts once it has completed */
  uint32_t send_stack; /* of the latest send */
} kp_mpi_channel_view;

/* The channels that the rank has used, from index 0 on. False past the last. The counts of a listed
 * channel are exact. */
bool kp_mpi_channel_at(uint32_t index, kp_mpi_channel_view *channel);

/* Whether some messages are in no channel, because there were too many channels. */
bool kp_mpi_channels_are_cut(void);

#endif
