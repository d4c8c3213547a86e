/* Many runs in order of time, in groups, with a trend for each figure that is worth following. The
 * history owns all that it holds, and borrows the rules. */
#ifndef KP_HISTORY_H
#define KP_HISTORY_H

#include "kpreport/query/compare/indexed_run.h"
#include "kpreport/query/history/fit_series.h"

/* One figure of one run. */
typedef struct {
  uint32_t node;
  kp_measure measure;
  double max;
  double mean;
  kp_time_in_run time; /* of a time */
} kp_point;

typedef struct {
  kp_indexed_run indexed; /* without its figures */
  kp_point *points;
  uint32_t point_count;
  size_t found;      /* its place among the runs as they were found */
  const char *group; /* NULL if it lacks the key */
} kp_history_run;

/* A figure that is followed. */
typedef struct {
  uint32_t node;
  const kp_measure_info *info;
  kp_limit limit;
  double *values;        /* by run; NAN where a run lacks it */
  kp_time_in_run *times; /* likewise, for host and GPU time; else NULL */
} kp_series;

typedef struct {
  const char *name;
  size_t first; /* of the runs */
  size_t count;
  kp_trend *trends; /* by series; their runs count from `first` */
  kp_basis *bases;  /* by series: what its trend was fitted to */
} kp_group;

typedef struct {
  const char *source;
  const char *reason;
} kp_skipped;

typedef struct {
  kp_path_index index;
  const char *group_by; /* borrowed; NULL for one group */
  kp_history_run *runs; /* by group, then oldest first */
  size_t run_count;
  kp_skipped *skipped;
  size_t skipped_count;
  kp_series *series; /* wall time, the costliest nodes, then the spaces */
  size_t series_count;
  kp_group *groups;
  size_t group_count;
} kp_history;

/* A history starts as zeros but for its index. Each of these adds one run, which messages call
 * `source`: its figures, unless it is incomplete or a repeat, or the reason why it is left out. */
void kp_history_add(kp_history *history, const kp_profile *profile, const char *source);
void kp_history_skip(kp_history *history, const char *source, const char *reason);

/* Groups the runs by the key `group_by`, which may be NULL, and fits the trends of the `top`
 * costliest nodes. False with an error if no run is usable, or a key or a metric is unknown. */
bool kp_history_analyse(kp_history *history, const char *group_by, size_t top, kp_error *error);
void kp_history_free(kp_history *history);

/* The run's META commit, or NULL. */
static inline const char *kp_history_commit(const kp_history_run *run) {
  return kp_run_meta(&run->indexed, "commit");
}

#endif
