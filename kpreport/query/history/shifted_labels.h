/* Keeps a figure in one series although its label's line number or folder changes. */
#ifndef KP_HISTORY_SHIFTED_LABELS_H
#define KP_HISTORY_SHIFTED_LABELS_H

#include "kpreport/query/history/history.h"

/* Gives each of the runs, which must be in their order, the labels of the last one. */
void kp_give_runs_the_latest_labels(kp_history *history);

#endif
