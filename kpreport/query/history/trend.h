/* Splits a figure's values over time into straight pieces, and tells steps from slow drift. Nothing
 * here knows of profiles. The caller frees a trend with kp_trend_free. */
#ifndef KP_TREND_H
#define KP_TREND_H

#include <stdbool.h>
#include <stddef.h>

/* Fewer noisy values have a first and a latest, and no pieces. */
enum { KP_FEWEST_TO_FIT = 4 };

/* From one run to another, inclusive, and the fitted level at each. */
typedef struct {
  size_t from;
  size_t to;
  double start;
  double end;
} kp_stretch;

typedef struct {
  kp_stretch *items;
  size_t count;
} kp_stretches;

typedef struct {
  kp_stretches segments;
  kp_stretches steps;  /* from the last run at the old level to the first at the new */
  kp_stretches drifts; /* between two steps */
  double first;        /* NAN without values */
  double latest;
  double deviation; /* of the logarithms from run to run; NAN if too few runs show it */
} kp_trend;

/* Values that are not above 0 are gaps. Steps and drifts count once they pass `threshold`, a
 * fraction. A figure that `may_be_exact` and mostly repeats itself has no stalls to set aside.
 */
void kp_trend_fit(kp_trend *trend, const double *values, size_t count, double threshold,
                  bool may_be_exact);
void kp_trend_free(kp_trend *trend);

#endif
