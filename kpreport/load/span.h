/* --from, --to and --steady: what the user asks for, and the bins of a run that this comes to. */
#ifndef KP_SPAN_H
#define KP_SPAN_H

#include "analysis/series/series.h"
#include "analysis/series/window.h"
#include "formats/base/error.h"
#include "kpreport/load/partial_nodes.h"

typedef enum { KP_BOUND_NONE, KP_BOUND_NS, KP_BOUND_PERCENT, KP_BOUND_STEP } kp_bound_unit;

typedef struct {
  kp_bound_unit unit;
  double value;
} kp_bound;

/* All zeros asks for the whole run. */
typedef struct {
  kp_bound from;
  kp_bound to;
  bool steady;
  const char *step; /* --step, or NULL */
} kp_period;

/* Reads a text such as "1.5", "200ms", "25%" or "step:30". False if it is none of these. */
bool kp_parse_bound(const char *text, kp_bound *bound);

static inline bool kp_period_is_part(const kp_period *period) {
  return period->steady || period->from.unit != KP_BOUND_NONE || period->to.unit != KP_BOUND_NONE;
}

/* Whether it is in seconds alone, which a timeline can follow without the series. */
static inline bool kp_period_is_in_seconds(const kp_period *period) {
  return !period->steady && period->from.unit <= KP_BOUND_NS && period->to.unit <= KP_BOUND_NS;
}

/* The bins from `first` to below `end`. */
typedef struct {
  kp_bins bins;
  uint32_t first;
  uint32_t end; /* 0 where no part of the run is asked for */
  kp_window_facts facts;
  kp_partial_nodes partial;
} kp_bin_span;

/* Finds the period in the profile of all ranks. The error gives the cause alone. The caller frees
 * the span either way. */
bool kp_find_span(const kp_profile *whole, const kp_period *period, kp_bin_span *span,
                  kp_error *error);
void kp_bin_span_free(kp_bin_span *span);

/* Why kp_steps_find has found no steps in the profile; `label` is what it was given. */
void kp_explain_no_steps(const kp_profile *profile, const char *label, kp_error *error);

#endif
