#include "libkpmpi/modules/mpi/reduce/reduction.h"

#include <stdio.h>
#include <stdlib.h>

#include "formats/base/hash.h"
#include "libkpmpi/base/clock.h"
#include "libkpmpi/core/identity.h"
#include "libkpmpi/core/options.h"
#include "libkpmpi/modules/mpi/reduce/roll_call.h"
#include "libkpmpi/modules/mpi/reduce/tree.h"
#include "libkpmpi/modules/timeline/timeline.h"
#include "libkpmpi/run/finish.h"
#include "libkpmpi/save/files.h"

/* What rank 0 tells the others. */
typedef struct {
  char run_id[KP_RUN_ID_SIZE];
  bool merged;
  bool align_clocks;
} decision;

/* Ranks whose libraries differ in this never meet, and so keep their own files rather than hang.
 * Raise it with any change to the roll call's steps, the tree's shape or a message's layout. */
enum { PROTOCOL = 2 };

static const kp_shim *mpi;
static kp_roll_call roll_call;

/* Spawned worlds have their parents' launcher id, but a namespace of their own. */
static uint64_t job_key(void) {
  const kp_identity *self = kp_self();
  const char *world = getenv("PMIX_NAMESPACE");
  uint64_t key =
      kp_hash_bytes(self->launch, strlen(self->launch), (uint64_t)PROTOCOL << 32 | self->size);
  return world ? kp_hash_bytes(world, strlen(world), key) : key;
}

static const char *try_to_attach(void) {
  /* They share their parents' name service, and only PMIx says which world a process is in. */
  if (!getenv("PMIX_NAMESPACE") && (getenv("PMI_SPAWNED") || mpi->is_spawned())) {
    return "these ranks were started by MPI_Comm_spawn";
  }
  if (!mpi->attach()) {
    return "MPI refused an attribute on MPI_COMM_SELF";
  }
  roll_call = (kp_roll_call){.names = mpi->names,
                             .rank = kp_self()->rank,
                             .size = kp_self()->size,
                             .job = job_key(),
                             .random = kp_self()->writer,
                             .timeout = kp_options.reduce_timeout};
  kp_roll_announce(&roll_call);
  return NULL;
}

bool kp_reduction_attach(const kp_shim *shim, kp_error *error) {
  mpi = shim;
  mpi->borrow();
  const char *failure = try_to_attach();
  mpi->give_back();
  return !failure || KP_FAIL(error, "%s", failure);
}

void kp_reduction_approach(void) {
  mpi->borrow();
  kp_roll_withdraw(&roll_call);
  mpi->give_back();
}

static uint64_t monotonic_ns(void) { return kp_clock_ns(CLOCK_MONOTONIC); }

static void choose_run(const kp_subtree *job, char run_id[KP_RUN_ID_SIZE]) {
  const char *id = kp_files_settle(false);
  if (job->ids_differ || (job->run_id[0] && strcmp(job->run_id, id) != 0)) {
    id = kp_files_settle(true);
  }
  snprintf(run_id, KP_RUN_ID_SIZE, "%s", id);
}

/* Rank 0 writes the merged file before the others hear of it, since they may then do without files
 * of their own. */
static decision decide(kp_subtree *job) {
  decision made = {.align_clocks = kp_options.timeline};
  choose_run(job, made.run_id);
  kp_files_join(made.run_id);
  made.merged = job->profile && kp_finish_write_merged(job->profile);
  return made;
}

static void reduce(kp_rank_tree tree, kp_subtree *own) {
  snprintf(own->run_id, sizeof own->run_id, "%s", kp_files_run_id());
  kp_tree_gather(&tree, own);
  /* Rank 0 has now heard from every rank, and the launcher has nothing else to do. */
  kp_roll_close(&roll_call, (kp_roll_result){.outcome = KP_ROLL_GO});
  decision heard = tree.rank == 0 ? decide(own) : (decision){0};
  kp_tree_spread(&tree, &heard, sizeof heard);
  if (tree.rank != 0 && heard.run_id[0]) {
    kp_files_join(heard.run_id);
  }
  kp_clock_offset clock;
  if (heard.align_clocks && kp_tree_align_clocks(&tree, monotonic_ns, &clock)) {
    kp_timeline_set_offset(clock.offset, clock.error);
  }
  if (own->profile || heard.merged) {
    kp_finish_reduced(own->profile, heard.merged);
  } else {
    kp_finish_unreduced("a rank ran out of memory", tree.rank == 0);
  }
}

static void go_without(kp_roll_result result) {
  kp_error reason;
  if (result.outcome == KP_ROLL_MISSING) {
    kp_error_set(&reason, "rank %u did not sign in within %g s (KPMPI_REDUCE_TIMEOUT)",
                 result.missing, roll_call.timeout);
  } else {
    kp_error_set(&reason, "%s",
                 result.outcome == KP_ROLL_GO ? "MPI has no communicator to spare"
                                              : "the launcher does not serve MPI_Publish_name");
  }
  kp_finish_unreduced(reason.text, result.speaker);
}

void kp_reduction_run(void) {
  mpi->borrow();
  kp_roll_arrive(&roll_call);
  kp_rank_tree tree = {.rank = roll_call.rank, .size = roll_call.size};
  kp_subtree own = {.encoded = kp_finish_rank()};
  kp_tree_prepare(&tree, &own);
  kp_roll_result result = kp_roll_take(&roll_call);
  tree.link = result.outcome == KP_ROLL_GO ? mpi->connect() : NULL;
  if (tree.link) {
    reduce(tree, &own);
    kp_subtree_free(&own);
    mpi->disconnect();
  } else {
    kp_subtree_free(&own);
    go_without(result);
    kp_roll_close(&roll_call, result);
  }
  mpi->give_back();
}
