/* The end of a run, where Kokkos's end and MPI's meet in either order: the rank's file, the
 * reduction's result and the summary. The functions from kp_finish_expect_reduction on are for the
 * MPI module. */
#ifndef KP_FINISH_H
#define KP_FINISH_H

#include "formats/base/buffer.h"
#include "formats/model/profile.h"

/* At Kokkos's end, after the modules have finished. */
void kp_finish_kokkos(void);

/* The program has worked on after kp_finish_kokkos. Saves the rank's profile again, in the state
 * KP_STATE_FINALIZED_EARLY, and prints no second summary. */
void kp_finish_amend(void);

/* At the process's exit, for what neither end has seen to. */
void kp_finish_at_exit(void);

/* Promises that MPI_Finalize will call kp_finish_rank and then kp_finish_reduced or
 * kp_finish_unreduced. Without it, Kokkos's end finishes the run from this rank alone. */
void kp_finish_expect_reduction(void);

/* Writes the rank's own file if FILES asks for it, and returns its encoded profile, which lasts
 * until the reduction's end is reported; empty when out of memory. Kokkos may or may not have
 * ended. */
const kp_buffer *kp_finish_rank(void);

/* On rank 0, once every rank's figures have reached it. False if merged.kpt could not be written.
 */
bool kp_finish_write_merged(kp_profile *merged);

/* Ends the reduction. Rank 0 passes the merged profile, which is summed up and stays the caller's;
 * the others pass NULL. */
void kp_finish_reduced(const kp_profile *merged, bool written);

/* There is no reduction: the rank keeps its own file, and `speaker`, true on one rank, prints the
 * reason and how to merge the files. */
void kp_finish_unreduced(const char *reason, bool speaker);

#endif
