/* Finds out, with no MPI message, whether every rank of the job has come to reduce. Ranks count
 * themselves on their host's board, hosts report to the meeting, and one verdict holds for all.
 * Every wait is short, since a rank that has not come may be waiting for this one. docs/mpi.md has
 * the protocol. */
#ifndef KP_ROLL_CALL_H
#define KP_ROLL_CALL_H

#include "libkpmpi/modules/mpi/shim/link.h"
#include "libkpmpi/save/host_board.h"

typedef struct {
  const kp_waiting *clock;
  kp_host_roll *host;
  kp_meeting *meeting; /* NULL if the host has none */
  uint32_t rank;
  uint32_t size;
  double deadline; /* on `clock` */
  /* When to stop waiting if no other host has ever been to the meeting. The host's `found_alone`
   * then says so. */
  double deadline_if_alone;
} kp_roll_call;

/* Returns true on all ranks of the job, or on none. */
bool kp_roll_call_take(const kp_roll_call *call);

#endif
