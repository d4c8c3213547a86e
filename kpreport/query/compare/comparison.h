/* Base runs, new runs and, once they are judged (see judge.h), the changes between them. The
 * comparison owns all that it holds, and borrows the rules. */
#ifndef KP_COMPARISON_H
#define KP_COMPARISON_H

#include "formats/base/error.h"
#include "kpreport/query/compare/indexed_run.h"

typedef enum { KP_BASE, KP_NEW } kp_side;

/* In the order of the report. */
typedef enum {
  KP_REGRESSED,
  KP_NOISY, /* the runs cannot tell */
  KP_NOTED, /* it grew, but has an excuse */
  KP_IMPROVED,
  KP_ADDED,
  KP_REMOVED,
  KP_UNCHANGED, /* a time that was judged, and passed */
  KP_STATUS_COUNT
} kp_status;

typedef enum { KP_TOO_SMALL, KP_PAID_FOR, KP_PART_OF_A_FINDING } kp_excuse;

/* Medians over each side's runs. */
typedef struct {
  double base;
  double new;
} kp_levels;

/* What is known of a figure. The ends are equal if it is known exactly. */
typedef struct {
  double least;
  double most;
} kp_bounds;

typedef struct {
  uint32_t node;
  kp_measure measure;
  const kp_measure_info *info; /* of that measure at that node */
  kp_status status;
  kp_levels levels;     /* of the slowest rank */
  double budget;        /* the one that it broke or may have broken, or NAN */
  kp_bounds bounds;     /* of the new level of an efficiency, which is NAN if they differ */
  uint32_t rank;        /* the only one that slowed, or KP_NONE */
  uint32_t counterpart; /* the node that its work came from or went to, or whose finding it is part
                           of; or KP_NONE */
  unsigned runs_needed; /* a side, to settle a noisy one; 0 if it is open between bounds */
  /* The calls that showed a slowdown which noise hid in the total, and how much they grew; or 0. */
  kp_quantile quantile;
  double quantile_growth;
  unsigned related; /* how many notes are part of this finding */
  kp_excuse excuse; /* of a noted one */
  bool by_rule;     /* a rule asks for this very check, so nothing excuses it */
} kp_change;

typedef struct {
  kp_path_index index;
  kp_indexed_run *runs; /* the base runs, then the new ones */
  size_t run_counts[2];
  kp_levels wall;
  kp_change *changes; /* by status; the costliest first, and a cause before its ancestors */
  size_t change_count;
  size_t status_counts[KP_STATUS_COUNT];
} kp_comparison;

/* Starts a comparison with no runs; see kp_path_index for `by_label`. It must stay where it is
 * until kp_comparison_free. */
void kp_comparison_open(kp_comparison *comparison, const kp_rules *rules, bool by_label);

/* Adds a run to a side, the base runs first, keeping nothing of `profile`. `source` is what
 * messages call it. */
void kp_comparison_add(kp_comparison *comparison, kp_side side, const kp_profile *profile,
                       const char *source);
void kp_comparison_free(kp_comparison *comparison);

static inline bool kp_comparison_failed(const kp_comparison *comparison) {
  return comparison->status_counts[KP_REGRESSED] > 0;
}

/* Whether the runs show either a regression, or that there is none. */
static inline bool kp_comparison_is_settled(const kp_comparison *comparison) {
  return kp_comparison_failed(comparison) || comparison->status_counts[KP_NOISY] == 0;
}

/* Whether only bounds of the change's new level are known. */
static inline bool kp_change_has_bounds(const kp_change *change) {
  return change->bounds.least < change->bounds.most;
}

/* The changes of one status stand together from this one on. */
const kp_change *kp_changes_with(const kp_comparison *comparison, kp_status status);

#endif
