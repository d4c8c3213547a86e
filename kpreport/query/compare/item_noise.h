/* Weighs the figures of one tested item against the noise of its runs: its total, and the quantiles
 * of its calls. */
#ifndef KP_ITEM_NOISE_H
#define KP_ITEM_NOISE_H

#include "kpreport/query/compare/time_tests.h"

enum { KP_MOST_REFERENCE_NODES = 16 };

/* The item in one run. */
typedef struct {
  kp_over_ranks time;
  kp_call_times calls;
} kp_item_run;

typedef struct {
  const kp_time_tests *times;
  /* The costliest kernels that have quantiles in every run, whose pace shows the machine's. */
  uint32_t reference_nodes[KP_MOST_REFERENCE_NODES];
  size_t reference_count;
  kp_observation *observations; /* scratch, by run */

  const kp_test *test;
  kp_item_run *runs;
  double exposure;     /* from 0 to 1: how much of the machine's noise can reach the item */
  double awake;        /* from 0 to 1: how much of its time can have been spent on a core */
  double unsteadiness; /* from 0 to 1: how much stalls lengthened its total */
  bool waits;          /* it is a wait, or mostly holds waits */
} kp_item_noise;

/* Prepares for the tests of `times`, which it borrows. Free with kp_item_noise_free. */
kp_item_noise kp_item_noise_new(const kp_time_tests *times);
void kp_item_noise_free(kp_item_noise *noise);

/* Makes `test` the item that the functions below are about. */
void kp_choose_item(kp_item_noise *noise, const kp_test *test);

/* The evidence of the item's total. */
kp_evidence kp_weigh_total(const kp_item_noise *noise);

/* The evidence of a quantile that every run has. With `by_other_kernels`, their pace joins the
 * probe as a measure of the machine's speed; there is then no evidence if they are too few. */
kp_evidence kp_weigh_quantile(const kp_item_noise *noise, kp_quantile quantile,
                              bool by_other_kernels);

/* By how much, as a logarithm, the new runs' totals lie closer to their usual calls than the base
 * runs' do. It is 0 if they do not, or if waiting for a core can explain a base run's long calls.
 */
double kp_evening_out(const kp_item_noise *noise);

/* The lowest of each side's runs, which is 0 if one of them lacks the figure. */
kp_levels kp_lowest_total(const kp_item_noise *noise);
kp_levels kp_lowest_quantile(const kp_item_noise *noise, kp_quantile quantile);

#endif
