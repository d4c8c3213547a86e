/* The run that a command reports on: the newest among its paths, narrowed by --ranks, --focus,
 * --ignore and a period of time. Functions here print their own errors. */
#ifndef KP_SELECTION_H
#define KP_SELECTION_H

#include <regex.h>

#include "kpreport/load/input.h"
#include "kpreport/load/span.h"

/* The values of the options; NULL for one that was not given. */
typedef struct {
  const char *focus;
  const char *ignore;
  const char *ranks;
  kp_period period;
} kp_narrowing;

typedef struct {
  kp_narrowing given;
  kp_run_list list;
  const kp_run *run;
  kp_load_options options; /* what the options ask for; it points to this selection */
  kp_rank_set ranks;
  regex_t *focus; /* NULL if it was not given */
  regex_t *ignore;
  kp_bin_span span; /* of the period */
  bool by_rank;     /* the run is read from its rank files */
} kp_selection;

/* Finds the run among `count` paths, and borrows the texts of `given`. Close the selection whatever
 * this returns. */
bool kp_selection_open(kp_selection *selection, const char *const *paths, size_t count,
                       kp_narrowing given);
void kp_selection_close(kp_selection *selection);

/* Visits the profile of every run among the paths, oldest first, narrowed as `given` says. The
 * profile and the name are borrowed for the visit. */
typedef void kp_run_visit(const kp_profile *profile, const char *run_name, void *context);
bool kp_selection_each_run(const char *const *paths, size_t count, kp_narrowing given,
                           kp_run_visit *visit, void *context);

/* The part of a run that `period` asks for, with all its ranks and labels. The caller frees it.
 * NULL with an error, which is not printed. */
kp_profile *kp_run_load_period(const kp_run *run, const kp_period *period, bool quiet,
                               kp_error *error);

/* Finds the period in the run, whose ranks all count for this, whichever are selected. False with
 * an error, which is not printed. */
bool kp_run_find_span(const kp_run *run, const kp_period *period, kp_bin_span *span,
                      kp_error *error);

/* The selected run's profile, which the caller frees, or NULL. Its table of labels counts only the
 * nodes down to `depth`, unless that is 0. */
kp_profile *kp_selection_load(const kp_selection *selection, size_t depth);

/* Reads the selected ranks a second time, and visits each on one of several threads. */
bool kp_selection_revisit(const kp_selection *selection,
                          void (*visit)(const kp_profile *rank, void *context), void *context);

#endif
