/* A scaling study: runs of one program at several rank counts, with their nodes lined up by path.
 * It keeps a few figures of each node, so that the runs' profiles can be freed one by one. */
#ifndef KP_STUDY_H
#define KP_STUDY_H

#include "analysis/waits/efficiency.h"
#include "formats/model/profile.h"

/* The times are in nanoseconds. Self times add up to the root's time. */
typedef enum {
  KP_STUDY_SELF,
  KP_STUDY_TIME,
  KP_STUDY_GPU_SELF,
  KP_STUDY_CALLS,
  KP_STUDY_BYTES,
  KP_STUDY_FIGURES
} kp_study_figure;

typedef struct {
  char *source;
  char *program; /* empty if unknown, as is the next */
  char *command;
  kp_timing timing;
  kp_head head;
  double wall_ns; /* of the slowest rank, which is how long the job took */
  kp_efficiency efficiency;
  double (*figures)[KP_STUDY_FIGURES]; /* see kp_study_get */
  uint32_t node_count;
} kp_study_run;

typedef struct {
  char *source;
  char *reason;
} kp_left_out_run;

typedef struct {
  kp_profile *paths;  /* the nodes of all runs, without figures */
  kp_study_run *runs; /* by rising rank count, then by rising wall time */
  size_t run_count;
  kp_left_out_run *left_out;
  size_t left_out_count;
} kp_study;

/* A study without runs. Free it with kp_study_free. */
kp_study kp_study_new(void);
void kp_study_free(kp_study *study);

/* Adds a run, or notes why it is left out: it is incomplete, is there already, or does not say how
 * many ranks it had. `source` is what to call it. Both stay the caller's. */
void kp_study_add(kp_study *study, const kp_profile *profile, const char *source);

/* A figure of a node of the study's paths, as the mean over the run's ranks. It is 0 where the run
 * never entered the node, and NAN where the input lacks the figure. */
static inline double kp_study_get(const kp_study_run *run, kp_study_figure figure, uint32_t node) {
  return node < run->node_count ? run->figures[node][figure] : 0;
}

/* How many runs, from the one at index `first` on, have the same rank count as that one. */
size_t kp_study_repeats(const kp_study *study, size_t first);

#endif
