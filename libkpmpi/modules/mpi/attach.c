#include "libkpmpi/modules/mpi/attach.h"

#include <errno.h>

#include "libkpmpi/base/lock.h"
#include "libkpmpi/core/identity.h"
#include "libkpmpi/core/options.h"
#include "libkpmpi/core/phase.h"
#include "libkpmpi/modules/mpi/reduce/reduction.h"
#include "libkpmpi/run/finish.h"

typedef enum {
  NO_MPI,
  WAITING,  /* for MPI to be up, on a thread that may call it */
  ATTACHED, /* MPI_Finalize will reduce */
  UNABLE,   /* for the reason in `obstacle` */
  DONE,     /* there is nothing, or nothing more, to reduce */
} stage;

static _Atomic stage now = NO_MPI;
static kp_lock attaching;
static const kp_shim *shim;
static kp_error obstacle;

void kp_attach_start(const kp_shim *fitting) {
  shim = fitting;
  kp_error_set(&obstacle, "MPI was not running while Kokkos was");
  now = WAITING;
}

void kp_attach_impossible(const kp_error *why) {
  obstacle = *why;
  now = UNABLE;
}

bool kp_attach_is_waiting(void) { return KP_LOAD(now) == WAITING; }

static void give_up(void) {
  now = DONE;
  if (kp_options.reduce) {
    kp_finish_unreduced(obstacle.text, kp_self()->rank == 0);
  }
}

static void try_to_attach(bool in_call) {
  kp_mpi_phase phase = shim->phase();
  if (phase == KP_MPI_NOT_YET) {
    return;
  }
  if (phase == KP_MPI_OVER) {
    kp_error_set(&obstacle, "MPI was finalized before the tool saw it running");
    now = UNABLE;
    return;
  }
  kp_mpi_place place = shim->place();
  kp_identity_set_rank(place.rank, place.size);
  if (place.size == 1 || !kp_options.reduce) {
    now = DONE;
  } else if (!in_call && !shim->may_call()) {
    kp_error_set(&obstacle, "MPI's thread level does not let the tool call it");
  } else if (kp_reduction_attach(shim, &obstacle)) {
    kp_finish_expect_reduction();
    now = ATTACHED;
  } else {
    give_up();
  }
}

void kp_attach_advance(bool in_call) {
  if (now != WAITING || kp_in_forked_child()) {
    return;
  }
  int saved = errno;
  if (kp_lock_within(&attaching, in_call ? -1 : 0)) {
    if (now == WAITING) {
      try_to_attach(in_call);
    }
    kp_lock_drop(&attaching);
  }
  errno = saved;
}

void kp_attach_finalizing(void) {
  kp_attach_advance(true);
  if (now == ATTACHED) {
    kp_reduction_approach();
  }
}

void kp_attach_detached(void) {
  now = DONE;
  kp_reduction_run();
}

void kp_attach_finalized(void) {}

void kp_attach_finish(bool finalize_is_wrapped) {
  kp_attach_advance(false);
  kp_lock_take(&attaching);
  /* Under MPI_THREAD_SERIALIZED, the wrapper of MPI_Finalize is the next chance to attach. */
  if (now == WAITING && shim->phase() == KP_MPI_UP && finalize_is_wrapped) {
    kp_finish_expect_reduction();
  } else if (now == WAITING || now == UNABLE) {
    give_up();
  }
  kp_lock_drop(&attaching);
}
