/* The statistics of the gate: how much a figure grew from the base runs to the new ones, and how
 * far noise could have moved that estimate. Nothing here knows of profiles. */
#ifndef KP_NOISE_H
#define KP_NOISE_H

#include <stdbool.h>
#include <stddef.h>

enum { KP_MOST_RUNS_ADVISED = 1000 };

/* One run's value of a figure. All members are natural logarithms, or differences of them. */
typedef struct {
  double value;
  double slowness; /* of the core, against that of the fastest run; 0 if unknown */
  double doubt;    /* a deviation that is known to be in this run's value alone */
  double stall;    /* by how much waiting for a core may have raised the value */
} kp_observation;

typedef struct {
  const kp_observation *runs; /* the base runs, and then the new ones */
  size_t base_runs;
  size_t new_runs;
  double usual_deviation; /* between runs, to go by until the runs show their own */
  double sensitivity;     /* 1 if the figure may follow the core's speed, 0 if it cannot */
} kp_observations;

/* In logarithms. An error of 0 means that there is no evidence. */
typedef struct {
  double difference; /* new less base, had the core kept one speed */
  double measured;   /* new less base, as it was measured */
  double error;      /* the difference's standard error */
  double freedom;    /* the degrees of freedom behind the error */
  double variance;   /* of one run */
  double most;       /* the largest difference that the runs leave possible */
} kp_evidence;

kp_evidence kp_weigh(const kp_observations *figure);

/* The chance that noise alone makes a difference as far from 0, in the same direction. */
double kp_chance(const kp_evidence *evidence);

/* The runs a side that would show a true `difference` with a chance below `alpha`, four times in
 * five. */
unsigned kp_runs_needed(const kp_evidence *evidence, double difference, double alpha);

/* Sorts the values, none of which is NAN, from the lowest up. */
void kp_sort_doubles(double *values, size_t count);

/* Sorts the values and returns their median. NAN if there are none, or one is NAN. */
double kp_median(double *values, size_t count);

#endif
