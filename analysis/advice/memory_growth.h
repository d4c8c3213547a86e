/* The rule memory-growth. */
#ifndef KP_ADVICE_MEMORY_GROWTH_H
#define KP_ADVICE_MEMORY_GROWTH_H

#include "analysis/advice/rules.h"
#include "analysis/series/steps.h"

enum { KP_THIRDS = 3 };

/* The bins of the series that hold nothing but steady steps, in three parts of four or more. */
typedef struct {
  kp_adviser *adviser;
  const kp_steps *steps;
  uint32_t edges[KP_THIRDS + 1];
} kp_steady_run;

/* Adds the finding to the run's adviser if memory grows all through those bins. */
void kp_advise_memory_growth(const kp_steady_run *run);

#endif
