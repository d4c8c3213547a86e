/* The runs of a comparison, lined up node by node for the steps that judge them. Their unit is the
 * item: a node, or the nodes between which some work moved, whose figures are summed. An item goes
 * by one of its nodes, its leader. */
#ifndef KP_ALIGNED_RUNS_H
#define KP_ALIGNED_RUNS_H

#include "kpreport/query/compare/comparison.h"
#include "kpreport/query/compare/noise.h"

enum { KP_IN_BASE = 1 << KP_BASE, KP_IN_NEW = 1 << KP_NEW, KP_IN_BOTH = KP_IN_BASE | KP_IN_NEW };

typedef enum {
  KP_ROLE_WORK,
  KP_ROLE_WAIT,    /* an MPI call or a fence, which may only be waiting for other work */
  KP_ROLE_POLL,    /* waits too, and is never gated */
  KP_ROLE_PART,    /* a fence inside a kernel or copy: its time is its parent's */
  KP_ROLE_UNSEEN,  /* of a kind that the base runs did not record */
  KP_ROLE_IGNORED, /* by the rules */
  KP_ROLE_SPACE,
} kp_role;

typedef struct {
  uint32_t leader;
  uint32_t next;   /* the item's next node, or KP_NONE */
  uint32_t anchor; /* its nearest ancestor that both sides have */
  uint16_t height; /* levels beneath it */
  uint8_t sides;
  uint8_t role;
} kp_aligned_node;

typedef struct {
  kp_comparison *comparison;
  const kp_profile *paths;
  kp_path_index *index;
  kp_aligned_node *nodes;
  uint32_t count;
  size_t base_runs;
  size_t runs;
  uint32_t *rows;  /* [run * count + node]: the run's row, plus one */
  double *scratch; /* one value a run */
  bool known[KP_MAX_MEASURES];
  kp_levels wall;      /* what shares are taken of, also where wall time is unknown */
  bool run_is_shorter; /* wall time fell, and noise cannot explain that */
  unsigned looks;      /* see kp_judging */
} kp_aligned_runs;

/* Lines up the runs of `comparison`, which it borrows. Free with kp_aligned_runs_free. */
void kp_align_runs(kp_aligned_runs *aligned, kp_comparison *comparison);
void kp_aligned_runs_free(kp_aligned_runs *aligned);

/* Zeros where the run lacks the node. */
kp_over_ranks kp_node_figures(const kp_aligned_runs *aligned, kp_measure measure, uint32_t node,
                              size_t run);
kp_over_ranks kp_item_figures(const kp_aligned_runs *aligned, kp_measure measure, uint32_t item,
                              size_t run);
kp_levels kp_node_levels(const kp_aligned_runs *aligned, kp_measure measure, uint32_t node,
                         kp_part part);
kp_levels kp_item_levels(const kp_aligned_runs *aligned, kp_measure measure, uint32_t item,
                         kp_part part);

/* Of one value a run, which it reorders. */
kp_levels kp_series_levels(const kp_aligned_runs *aligned, double *values);

/* The calls of an item in one run. Its totals are 0 where the run lacks the item, or has no
 * figures. */
kp_call_times kp_item_call_times(const kp_aligned_runs *aligned, kp_measure measure, uint32_t item,
                                 size_t run);

/* The logarithm of a value of a figure with those levels, with a floor that keeps zeros finite. */
double kp_floored_log(double value, kp_levels levels);

static inline double kp_growth(kp_levels levels) { return levels.new - levels.base; }

/* Whether `gain` is more than `threshold` of `base`, rounding apart. */
static inline bool kp_exceeds(double gain, double base, double threshold) {
  return gain > base * (threshold + 1e-9);
}

static inline double kp_threshold(const kp_aligned_runs *aligned, kp_measure measure,
                                  uint32_t node) {
  return aligned->index->limits[measure][node].threshold;
}

/* Whether the node is an item by itself. */
static inline bool kp_is_alone(const kp_aligned_runs *aligned, uint32_t node) {
  return aligned->nodes[node].leader == node && aligned->nodes[node].next == KP_NONE;
}

/* A region known only by its label: it stands beside the kernels that it holds. */
static inline bool kp_overlaps_its_siblings(const kp_aligned_runs *aligned, uint32_t node) {
  return aligned->comparison->index.by_label &&
         kp_node_kind(aligned->paths, node) == KP_KIND_REGION;
}

/* Whether a time reaches --min-share on either side. */
bool kp_is_costly(const kp_aligned_runs *aligned, kp_levels time);

/* A change with nothing but these set, and the item's counterpart if work moved. */
kp_change kp_change_of(const kp_aligned_runs *aligned, uint32_t node, kp_measure measure,
                       kp_status status, kp_levels levels);
void kp_report_change(kp_aligned_runs *aligned, kp_change change);

/* Marks a change that `evidence` leaves open as noisy, with the runs that would settle it. */
void kp_mark_noisy(const kp_aligned_runs *aligned, kp_change *change, const kp_evidence *evidence,
                   double alpha);

#endif
