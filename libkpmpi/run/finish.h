/* The end of a run, where Kokkos's end and MPI's come in either order: the rank's file, the
 * reduction's result, the merge through files where there is no reduction, and the summary. */
#ifndef KP_FINISH_H
#define KP_FINISH_H

#include "formats/base/buffer.h"
#include "formats/model/profile.h"

/* When recording starts: sets address space aside, so that a job which has used up its own can
 * still be merged and summed up. */
void kp_finish_prepare(void);

/* At Kokkos's end, after the modules have finished. */
void kp_finish_kokkos(void);

/* The rank's profile has changed after kp_finish_kokkos. Saves it again, marked as that of a rank
 * whose tool was finalized early. */
void kp_finish_amend(void);

/* At the process's exit, while no thread can end Kokkos. If the program has ended MPI but not
 * Kokkos, adds all that the rank did to the merge through files, which waits for it. */
void kp_finish_without_kokkos_end(void);

/* At the process's exit, for what neither end has seen to. */
void kp_finish_at_exit(void);

/* The rest is for the MPI module.
 *
 * Before the reduction: writes the rank's own file if FILES asks for it, and returns its encoded
 * profile, which lasts until kp_finish_reduction and is empty when out of memory. Kokkos may or may
 * not have ended. */
const kp_buffer *kp_finish_rank(void);

/* Takes and writes that profile once more, after the job's clock has been corrected. While Kokkos
 * goes on, that is left to its end. */
const kp_buffer *kp_finish_rank_again(void);

/* In MPI_Finalize, for a rank that has no board and so cannot take the roll call. Tells the other
 * hosts not to wait for it. The ranks are then merged through files. */
void kp_finish_without_roll_call(void);

/* Notes that kp_finish_mpi will be called as soon as MPI_Finalize returns. */
void kp_finish_expect_mpi_end(void);

/* A few ranks on one host need no reduction. Their profiles meet on the host's board, and threads
 * of the tool merge and write them while MPI_Finalize, which mostly sleeps, goes on.
 *
 * Before the roll call: offers this rank's profile for that, and returns whether it could. */
bool kp_finish_offer_to_host(void);

/* Once all ranks have come: if all have made the offer, starts that work and returns true. The
 * result is the same on all ranks. */
bool kp_finish_on_host(void);

typedef enum {
  KP_NOT_REDUCED,      /* the ranks are merged through files as they finish */
  KP_REDUCED,          /* merged.kpt holds all that they did */
  KP_REDUCED_EARLY,    /* Kokkos goes on, so merged.kpt is made again through files */
  KP_REDUCTION_FAILED, /* each rank keeps its own file */
} kp_reduction_outcome;

/* On rank 0, once every rank's figures have reached it: writes merged.kpt, prints the summary, and
 * returns what all ranks are to be told. `merged` is NULL if a rank ran out of memory.
 * `folder_is_shared` says that all ranks write to the same folder. */
kp_reduction_outcome kp_finish_merged(kp_profile *merged, bool folder_is_shared);

/* On every rank, after the reduction or in its place. */
void kp_finish_reduction(kp_reduction_outcome outcome);

/* MPI_Finalize has returned, either `just_now` or at an unknown time. It may be called again. */
void kp_finish_mpi(bool just_now);

#endif
