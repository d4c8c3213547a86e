/* From each run's times to evidence that an item slowed. */
#ifndef KP_EVIDENCE_H
#define KP_EVIDENCE_H

#include "kpreport/query/compare/time_tests.h"

/* Fills in the evidence of the tests and of the new work. */
void kp_gather_evidence(kp_time_tests *times);

#endif
