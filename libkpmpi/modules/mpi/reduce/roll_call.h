/* Finds out, with no MPI message, whether every rank of the job is here to reduce. Either all ranks
 * get "go" or none does. docs/mpi.md has the protocol and why it cannot hang. */
#ifndef KP_ROLL_CALL_H
#define KP_ROLL_CALL_H

#include "libkpmpi/modules/mpi/reduce/link.h"

/* The caller sets the first six members, and the rest to zero. */
typedef struct {
  const kp_names *names;
  uint32_t rank;
  uint32_t size;
  uint64_t job;    /* the same on all ranks; tells jobs apart that share a name service */
  uint64_t random; /* tells this program from earlier ones of the job */
  double timeout;  /* seconds */

  bool announced;
  bool opened;
  bool signed_in;
  char token[KP_VALUE_SIZE]; /* rank 0's `random`, once the call is open */
} kp_roll_call;

typedef enum {
  KP_ROLL_GO,
  KP_ROLL_MISSING,    /* a rank did not sign in */
  KP_ROLL_NO_SERVICE, /* this rank cannot publish names */
} kp_roll_outcome;

typedef struct {
  kp_roll_outcome outcome;
  uint32_t missing; /* one such rank */
  bool speaker;     /* true on one of the ranks, to tell the user */
} kp_roll_result;

/* Says that this rank will come, so that the others wait for it beyond the timeout. */
void kp_roll_announce(kp_roll_call *call);

/* Takes that back, for as long as this rank might be waiting for the others in turn. */
void kp_roll_withdraw(kp_roll_call *call);

/* Says that this rank is about to take part, and may do long work first. Rank 0 opens the call, so
 * that the others can sign in meanwhile. */
void kp_roll_arrive(kp_roll_call *call);

/* Once, after kp_roll_arrive. */
kp_roll_result kp_roll_take(kp_roll_call *call);

/* Removes this rank's names. After "go", only once every rank is known to have heard it. */
void kp_roll_close(kp_roll_call *call, kp_roll_result result);

#endif
