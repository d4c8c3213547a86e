/* The judging of one kind of time, host or GPU: what its steps share. */
#ifndef KP_TIME_TESTS_H
#define KP_TIME_TESTS_H

#include "kpreport/query/compare/aligned_runs.h"

typedef struct {
  kp_levels time; /* of the node alone */
  kp_levels own;
  double moved;     /* growth at or beneath it that left other nodes, or that the rules ignore */
  double explained; /* growth at or beneath it that was reported, or that the rules allow */
  double waited;    /* growth at or beneath it that is waiting for other work */
  double waiting;   /* the new time of the waits at or beneath it */
  uint32_t test;    /* its item's, plus one, if it leads one that is tested */
  uint32_t dominant_child; /* the test, plus one, of the child with the most unexplained growth */
  uint8_t beneath;         /* a bit for each status given beneath it */
  bool with_new_work;      /* it is judged with the new work, not by itself */
} kp_timed_node;

typedef struct {
  kp_change change;
  uint32_t height;
  double unexplained;
  /* What kp_gather_evidence finds. */
  kp_status shown; /* KP_REGRESSED or KP_IMPROVED if noise cannot explain it, else KP_UNCHANGED */
  bool suspect;    /* it may well have passed its threshold */
  double growth;   /* the best estimate, in nanoseconds */
  double alpha;    /* the chance of a false alarm that each of its figures may take */
  kp_evidence total;
  kp_evidence clearest;  /* that of the figure which `growth` comes from */
  double tested_beneath; /* the base time of the tests beneath it */
} kp_test;

typedef struct {
  kp_aligned_runs *aligned;
  kp_measure measure;
  kp_timed_node *nodes;
  kp_test *tests; /* children before their parents */
  size_t test_count;
  /* Work that is new, against that which went or shrank beside it. */
  double *new_work_series;
  kp_test new_work;
  bool *gpu_causes; /* by node: its GPU time regressed */
  double gpu_loss;
} kp_time_tests;

/* Accounts for an item's growth in all of its ancestors, so that they do not fail for it too. */
void kp_pass_up(kp_time_tests *times, uint32_t item, double explained, double waited,
                kp_status status);

/* Whether a rule gives a threshold for this very path, which is then gated however cheap it is. */
bool kp_is_named_by_a_rule(const kp_time_tests *times, uint32_t node);

#endif
