/* The judging of one kind of time, host or GPU: what its steps share. */
#ifndef KP_TRIAL_H
#define KP_TRIAL_H

#include "kpreport/query/compare/study.h"

/* Three ways to see that an item slowed, each blind to some noise that the others suffer. */
typedef enum {
  KP_VIEW_LEVEL,    /* its slowest rank's time */
  KP_VIEW_RELATIVE, /* that, over the pace of the run's other items */
  KP_VIEW_SKEW,     /* that, over its mean rank's time */
  KP_VIEW_COUNT
} kp_view;

typedef struct {
  kp_levels time; /* of the node alone */
  kp_levels own;
  double moved;     /* growth at or beneath it that left other nodes, or that the rules ignore */
  double explained; /* growth at or beneath it that was reported, or that the rules allow */
  double waited;    /* growth at or beneath it that is waiting for other work */
  uint32_t test;    /* its item's, plus one, if it leads one that is tested */
  uint32_t heir;    /* the test, plus one, of the child with the most unexplained growth */
  uint8_t beneath;  /* a bit for each status given beneath it */
  bool pooled;      /* it is judged with the new work, not by itself */
} kp_trial_node;

typedef struct {
  kp_change change;
  uint32_t height;
  double unexplained;
  kp_evidence views[KP_VIEW_COUNT]; /* with an error of 0 where there is no such view */
} kp_test;

typedef struct {
  kp_study *study;
  kp_measure measure;
  kp_trial_node *nodes;
  kp_test *tests; /* children before their parents */
  size_t test_count;
  /* Work that is new, against that which went or shrank beside it. */
  double *pool_series;
  kp_test pool;
  bool *gpu_causes; /* by node: its GPU time regressed */
  double gpu_loss;
} kp_trial;

/* Fills in `moved`, `pooled` and the pool's series and levels. */
void kp_account_moves(kp_trial *trial);

/* Reports the new nodes that make the pool's growth a regression. */
void kp_judge_pool(kp_trial *trial);

/* Fills in the evidence of the tests and the pool. False when out of memory. */
bool kp_gather_evidence(kp_trial *trial);

/* The chance of a false alarm that one view of a test may take. */
double kp_test_alpha(const kp_trial *trial, const kp_test *test, kp_view view);

/* Whether noise cannot explain that the test is slower (sign 1) or faster (-1) by `threshold`. */
bool kp_is_significant(const kp_trial *trial, const kp_test *test, double threshold, int sign);

/* The rank that slowed, if only one did; else KP_NONE. */
uint32_t kp_lone_rank(const kp_study *study, kp_measure measure, uint32_t item);

/* The rank that most new runs name as slowest, or as fastest; else KP_NONE. */
uint32_t kp_usual_rank(const kp_study *study, kp_measure measure, uint32_t item, bool slowest);

/* Accounts for an item's growth in all of its ancestors, so that they do not fail for it too. */
void kp_pass_up(kp_trial *trial, uint32_t item, double explained, double waited, kp_status status);

#endif
