/* The steps of a comparison, in the order in which kp_comparison_judge takes them. */
#ifndef KP_COMPARE_STEPS_H
#define KP_COMPARE_STEPS_H

#include "kpreport/query/compare/aligned_runs.h"

/* Each is false with an error if the runs cannot be compared. The first drops repeated runs. */
bool kp_check_runs(kp_comparison *comparison, bool force, kp_error *error);
bool kp_check_paths(const kp_aligned_runs *aligned, kp_error *error);

/* Gives the base runs the new runs' labels where only numbers or folders differ. Call it before the
 * rules are applied and the runs aligned. */
void kp_match_shifted_labels(kp_comparison *comparison);

/* Joins the nodes between which work moved into items. */
void kp_find_moves(kp_aligned_runs *aligned);

/* Each reports its changes to the comparison. */
void kp_judge_times(kp_aligned_runs *aligned);
void kp_judge_counts(kp_aligned_runs *aligned, kp_measure measure);

/* Reports the factors of the efficiency that are under their budgets. False with an error if a rule
 * names one that does not exist, or that a new run lacks. */
bool kp_judge_efficiency(kp_aligned_runs *aligned, kp_error *error);

/* Excuses and joins changes, sorts them, and counts them by status. */
void kp_make_findings(kp_aligned_runs *aligned);

#endif
