/* One look at a job that may still be running: its ranks' latest snapshots, merged, and what is
 * needed of each rank to tell later what it has done since. */
#ifndef KP_LOOK_H
#define KP_LOOK_H

#include "kpreport/load/selection.h"

/* A kernel or copy on one rank, over all of its paths. */
typedef struct {
  uint64_t key; /* kp_kernel_key */
  uint64_t calls;
  uint64_t time_ns; /* on the device, if it ran there */
} kp_kernel_total;

typedef struct {
  bool is_present;
  bool has_finished;
  bool lacks_kernels; /* in a very large job only the costliest are kept */
  uint64_t wall_ns;
  uint64_t mpi_ns;
  uint64_t kernel_ns;
  uint32_t kernel_count;
  kp_kernel_total *kernels; /* by key */
} kp_rank_totals;

/* All zeros is a look at a run that has saved nothing. */
typedef struct {
  kp_profile *profile;
  kp_rank_totals *ranks; /* by rank; none is present where the ranks came merged */
  uint32_t rank_count;
} kp_look;

/* Reads the run at `path`. False after printing an error. Free the look either way. */
bool kp_look_take(kp_look *look, const char *path, kp_narrowing narrowing);
void kp_look_free(kp_look *look);

/* Names a row of the table of labels, in the same way in every profile. */
uint64_t kp_kernel_key(const kp_profile *profile, uint32_t label_row);

/* The rank's totals; all zeros if the look lacks it. */
const kp_rank_totals *kp_look_rank(const kp_look *look, uint32_t rank);

/* The rank's totals of one kernel; all zeros if it has not run. NULL if that is unknown. */
const kp_kernel_total *kp_rank_kernel(const kp_rank_totals *rank, uint64_t key);

/* Whether the rank has saved a snapshot between the two looks. */
bool kp_rank_has_saved(const kp_look *earlier, const kp_look *later, uint32_t rank);

/* The unfinished ranks of `later` that have not, in rising order. The caller frees the list. */
uint32_t *kp_silent_ranks(const kp_look *earlier, const kp_look *later, size_t *count);

/* Whether the run is over: it is complete, or its ranks have been merged. */
bool kp_look_is_final(const kp_look *look);

#endif
