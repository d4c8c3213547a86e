/* What a job has done between two looks, or in its whole run where there is only one look. */
#ifndef KP_ACTIVITY_H
#define KP_ACTIVITY_H

#include "kpreport/query/live/look.h"

typedef struct {
  uint32_t label_row; /* in the later look's profile */
  kp_stat time;
  double calls; /* of all ranks */
} kp_kernel_activity;

/* Ranks save at slightly different moments, so each rank's figures are scaled to `span_ns`. */
typedef struct {
  bool is_whole_run;
  double span_ns;
  uint32_t ranks;              /* behind each stat: those that have saved in between */
  double kernel_ns;            /* these two are means */
  double mpi_ns;               /* NAN if MPI calls were not timed */
  kp_stat work;                /* as kp_work_of_ranks defines it */
  kp_kernel_activity *kernels; /* the costliest first */
  uint32_t kernel_count;

  uint32_t step_node;     /* KP_NONE if no loop was found, and the next three are then 0 */
  const char *step_label; /* as it was asked for, or NULL */
  uint64_t steps_so_far;  /* in the whole run */
  double steps;           /* in the span */
  double latest_step_ns;
} kp_activity;

/* `later` must have a profile, and `step` is as for kp_steps_find. The caller frees the result with
 * kp_activity_free. */
kp_activity kp_activity_between(const kp_look *earlier, const kp_look *later, const char *step);
void kp_activity_free(kp_activity *activity);

/* Each snapshot converts ticks at a slightly better rate, so a time that stood still differs a
 * little between two. */
static inline bool kp_is_beyond_rounding(const kp_activity *activity, double ns) {
  return ns > activity->span_ns / 10000;
}

#endif
