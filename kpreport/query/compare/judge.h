/* The regression gate: from the runs of a comparison to its changes. See docs/compare.md. */
#ifndef KP_JUDGE_H
#define KP_JUDGE_H

#include "kpreport/query/compare/comparison.h"

typedef struct {
  bool force; /* compare unlike or incomplete runs, with a note */
  /* How many verdicts will be taken as runs are added, 1 or more. They share the chance of a false
   * alarm. */
  unsigned looks;
} kp_judging;

/* Fills in the changes and the notes; call it once. False with an error if the runs cannot be
 * compared. */
bool kp_comparison_judge(kp_comparison *comparison, kp_judging how, kp_error *error);

/* A comparison that takes runs until it is settled looks at its verdict after 3, 4, 5, 7, 9 and so
 * on runs a side, and after `max_runs`. These give the look that follows `runs` runs, and how many
 * looks there are in all. */
size_t kp_next_look(size_t runs, size_t max_runs);
unsigned kp_look_count(size_t max_runs);

#endif
