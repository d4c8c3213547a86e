/* What the steps of a comparison share. Its unit is the item: a node, or the nodes between which
 * some work moved, whose figures are summed. An item goes by one of its nodes, its leader. */
#ifndef KP_STUDY_H
#define KP_STUDY_H

#include "formats/base/buffer.h"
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
} kp_study_node;

typedef struct {
  kp_comparison *comparison;
  const kp_profile *paths;
  const kp_policy *policies;
  kp_study_node *nodes;
  uint32_t count;
  size_t base_runs;
  size_t runs;
  uint32_t *rows;  /* [run * count + node]: the sample's row, plus one */
  double *scratch; /* one value a run */
  bool known[KP_MEASURE_COUNT];
  bool old_base;  /* a base run is in another tool's format */
  kp_levels wall; /* what shares are taken of, also where wall time is unknown */
  kp_buffer changes;
} kp_study;

/* False when out of memory. Close it either way. */
bool kp_study_open(kp_study *study, kp_comparison *comparison);
void kp_study_close(kp_study *study);

/* Zeros where the run lacks the node. */
kp_figures kp_node_figures(const kp_study *study, kp_measure measure, uint32_t node, size_t run);
kp_figures kp_item_figures(const kp_study *study, kp_measure measure, uint32_t item, size_t run);
kp_levels kp_node_levels(const kp_study *study, kp_measure measure, uint32_t node, kp_part part);
kp_levels kp_item_levels(const kp_study *study, kp_measure measure, uint32_t item, kp_part part);

/* Of one value a run, which it reorders. */
kp_levels kp_series_levels(const kp_study *study, double *values);

/* Replaces one value a run by its logarithm, with a floor that keeps zeros finite. */
void kp_series_logs(const kp_study *study, double *values, kp_levels levels);

static inline double kp_growth(kp_levels levels) { return levels.new - levels.base; }

/* Whether `gain` is more than `threshold` of `base`, rounding apart. */
static inline bool kp_exceeds(double gain, double base, double threshold) {
  return gain > base * (threshold + 1e-9);
}

static inline bool kp_is_alone(const kp_study *study, uint32_t node) {
  return study->nodes[node].leader == node && study->nodes[node].next == KP_NONE;
}

/* A region known only by its label: it stands beside the kernels that it holds. */
static inline bool kp_is_flat_region(const kp_study *study, uint32_t node) {
  return study->comparison->atlas.flat && kp_node_kind(study->paths, node) == KP_KIND_REGION;
}

/* Whether a time reaches --min-share on either side. */
bool kp_is_costly(const kp_study *study, kp_levels time);

/* A change with nothing but these set, and the item's counterpart if work moved. */
kp_change kp_change_of(const kp_study *study, uint32_t node, kp_measure measure, kp_status status,
                       kp_levels levels);
void kp_study_report(kp_study *study, kp_change change);

/* Marks a change that `evidence` leaves open as noisy, with the runs that would settle it. */
void kp_mark_noisy(const kp_study *study, kp_change *change, const kp_evidence *evidence,
                   double alpha);

void kp_comparison_note(kp_comparison *comparison, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* The steps, in order. Those without an error are false when out of memory. */
bool kp_check_runs(kp_comparison *comparison, bool force, kp_error *error);
bool kp_check_paths(const kp_study *study, kp_error *error);
bool kp_find_moves(kp_study *study);
bool kp_judge_times(kp_study *study);
bool kp_judge_counts(kp_study *study, kp_measure measure);

#endif
