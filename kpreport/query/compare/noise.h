/* The statistics of the gate: a t-test on logarithms that sets stalled runs aside, with variances
 * shrunk across a family of tests. Nothing here knows of profiles. */
#ifndef KP_NOISE_H
#define KP_NOISE_H

#include <stdbool.h>
#include <stddef.h>

/* The deviation between whole runs that is assumed where too few runs show it. */
#define KP_ASSUMED_NOISE 0.03

enum { KP_MOST_RUNS_ADVISED = 1000 };

typedef struct {
  double difference; /* new less base */
  double variance;   /* of one run */
  double freedom;    /* the degrees of freedom behind the variance */
  double error;      /* the difference's standard error */
} kp_evidence;

/* Series of logarithms, each the base runs' and then the new runs'. */
typedef struct {
  double *values; /* reordered by kp_weigh */
  size_t count;
  size_t base_runs;
  size_t new_runs;
  /* Whether noise that slows whole runs is in the values, and its variance if that is known. */
  bool whole_run_noise;
  double shared_variance;
  /* By series: it does not mostly repeat others. Needed with one run a side. */
  bool *independent;
} kp_family;

/* Fills in the evidence of each series. */
void kp_weigh(const kp_family *family, kp_evidence *evidence);

/* The chance of a difference of this size or more, in its direction, from noise alone. */
double kp_chance(const kp_evidence *evidence, double difference);

/* The runs a side that would show a true `difference` with a chance below `alpha`, four times in
 * five. */
unsigned kp_runs_needed(const kp_evidence *evidence, double difference, double alpha);

/* The variance of one series about the mean of each side; 0 with one run a side. */
double kp_pooled_variance(const double *values, size_t base_runs, size_t new_runs);

/* Sorts the values, none of which is NAN, from the lowest up. */
void kp_sort_doubles(double *values, size_t count);

/* Sorts the values and returns their median. NAN if there are none, or one is NAN. */
double kp_median(double *values, size_t count);

#endif
