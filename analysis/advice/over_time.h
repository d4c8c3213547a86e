/* The rules that need the run's series. */
#ifndef KP_ADVICE_OVER_TIME_H
#define KP_ADVICE_OVER_TIME_H

#include "analysis/advice/rules.h"

/* Finds the steps, and applies the rules drift, growing-imbalance and memory-growth. */
void kp_advise_over_time(kp_adviser *adviser);

#endif
