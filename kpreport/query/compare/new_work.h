/* Tells new work from old work under a new name. */
#ifndef KP_NEW_WORK_H
#define KP_NEW_WORK_H

#include "kpreport/query/compare/time_tests.h"

/* Fills in `moved`, `with_new_work` and the series and levels of the new work. */
void kp_account_moves(kp_time_tests *times);

/* Reports the new nodes that make the growth of the new work a regression. */
void kp_judge_new_work(kp_time_tests *times);

#endif
