/* Many runs in order of time, in groups, with a trend for each figure that is worth following. The
 * history owns all that it holds, and borrows the rules. */
#ifndef KP_HISTORY_H
#define KP_HISTORY_H

#include "kpreport/load/input.h"
#include "kpreport/query/compare/sample.h"
#include "kpreport/query/history/trend.h"
#include "kpreport/render/text/screen.h"

/* One figure of one run. */
typedef struct {
  uint32_t node;
  kp_measure measure;
  double max;
  double mean;
} kp_point;

typedef struct {
  kp_sample sample; /* without its figures */
  kp_point *points;
  uint32_t point_count;
  size_t found;      /* its place among the runs as they were found */
  const char *group; /* NULL if it lacks the key */
} kp_history_run;

/* A figure that is followed. */
typedef struct {
  uint32_t node;
  kp_measure measure;
  double *values; /* by run; NAN where a run lacks it */
} kp_series;

typedef struct {
  const char *name;
  size_t first; /* of the runs */
  size_t count;
  kp_trend *trends; /* by series; their runs count from `first` */
} kp_group;

typedef struct {
  char *source;
  char *reason;
} kp_skipped;

typedef struct {
  kp_atlas atlas;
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

/* Prints a warning for each run that it leaves out. Free the history whatever these return. */
bool kp_history_load(kp_history *history, const kp_run_list *list, const kp_rules *rules,
                     kp_error *error);
bool kp_history_analyse(kp_history *history, const char *group_by, size_t top, kp_error *error);
void kp_history_free(kp_history *history);

/* The run's META commit, or NULL. */
static inline const char *kp_history_commit(const kp_history_run *run) {
  return kp_sample_meta(&run->sample, "commit");
}

/* False after printing an error. */
bool kp_history_text(const kp_screen *screen, const kp_history *history);
void kp_history_json(FILE *out, const kp_history *history);

#endif
