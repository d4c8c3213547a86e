/* From each run's times to evidence that an item slowed, and on which rank. */
#ifndef KP_EVIDENCE_H
#define KP_EVIDENCE_H

#include "kpreport/query/compare/time_tests.h"

/* Fills in the evidence of the tests and of the new work. */
void kp_gather_evidence(kp_time_tests *times);

/* The chance of a false alarm that one view of a test may take. */
double kp_test_alpha(const kp_time_tests *times, const kp_test *test, kp_view view);

/* Whether noise cannot explain that the test is slower (sign 1) or faster (-1) by `threshold`. */
bool kp_is_significant(const kp_time_tests *times, const kp_test *test, double threshold, int sign);

/* The rank that slowed, if only one did; else KP_NONE. */
uint32_t kp_lone_rank(const kp_aligned_runs *aligned, kp_measure measure, uint32_t item);

/* The rank that most new runs name as slowest, or as fastest; else KP_NONE. */
uint32_t kp_usual_rank(const kp_aligned_runs *aligned, kp_measure measure, uint32_t item,
                       bool slowest);

#endif
