/* Penalised least squares on logarithms: each piece is level or a straight line, and the best split
 * of all is found by dynamic programming. */
#include "kpreport/query/history/trend.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kpreport/base/memory.h"
#include "kpreport/query/compare/noise.h"

static const double least_deviation = 0.005;
static const double exact_deviation = 1e-4;
static const double stall_deviations = 3.5;
/* What a piece and a slope must each gain, in squared deviations, by the logarithm of the count. */
static const double piece_price = 3;
static const double slope_price = 1.5;
static const double base_price = 6;
enum { FEWEST_FOR_SLOPE = 5 };

typedef struct {
  double y, xy, yy; /* sums over all earlier points */
  double cost;      /* of the best split of all earlier points */
  size_t cut;       /* where the last piece of that split starts */
} prefix;

typedef struct {
  size_t count;
  size_t *runs; /* by point */
  double *logs; /* of each value over `unit` */
  double *scratch;
  prefix *sums;
  double unit;
  double deviation;
  size_t shortest; /* piece */
} fitter;

typedef struct {
  double mean;
  double slope;
  double cost;
} piece;

/* From the differences of neighbours, which steps and drift hardly touch. Few give a rough answer,
 * which is raised to be safe. */
static double find_deviation(const fitter *f) {
  size_t count = f->count - 1;
  for (size_t i = 0; i < count; i++) {
    f->scratch[i] = fabs(f->logs[i + 1] - f->logs[i]);
  }
  /* Six medians are four deviations. */
  double limit = 6 * kp_median(f->scratch, count);
  double squares = 0;
  size_t kept = 0;
  for (; kept < count && f->scratch[kept] <= limit; kept++) {
    squares += f->scratch[kept] * f->scratch[kept];
  }
  return sqrt(squares / 2 / (double)kept) * (1 + 3 / (double)count);
}

/* A run far from the median of its neighbours is taken to have been at that median. */
static void remove_stalls(fitter *f) {
  memcpy(f->scratch, f->logs, f->count * sizeof *f->logs);
  for (size_t i = 0; i < f->count; i++) {
    size_t size = 2 * f->shortest - 1;
    size_t first =
        (size_t)fmin(fmax(0, (double)(i + 1) - (double)f->shortest), (double)(f->count - size));
    double window[5];
    memcpy(window, f->scratch + first, size * sizeof *window);
    double middle = kp_median(window, size);
    if (fabs(f->logs[i] - middle) > stall_deviations * f->deviation) {
      f->logs[i] = middle;
    }
  }
}

/* Of the points first <= i < end. */
static piece fit_piece(const fitter *f, size_t first, size_t end, double price) {
  const prefix *a = &f->sums[first];
  const prefix *b = &f->sums[end];
  double n = (double)(end - first);
  double mean = (b->y - a->y) / n;
  double squares = b->yy - a->yy - n * mean * mean;
  double xy = b->xy - a->xy - (double)(first + end - 1) / 2 * n * mean;
  double xx = n * (n * n - 1) / 12;
  double gain = end - first >= FEWEST_FOR_SLOPE ? xy * xy / xx - price : 0;
  return (piece){mean, gain > 0 ? xy / xx : 0, squares - (gain > 0 ? gain : 0)};
}

static double price_of(const fitter *f, double factor) {
  return (base_price + factor * log((double)f->count)) * f->deviation * f->deviation;
}

static void split(fitter *f) {
  double for_piece = price_of(f, piece_price);
  double for_slope = price_of(f, slope_price);
  for (size_t end = 1; end <= f->count; end++) {
    const prefix *last = &f->sums[end - 1];
    double y = f->logs[end - 1];
    prefix *next = &f->sums[end];
    *next = (prefix){last->y + y, last->xy + (double)(end - 1) * y, last->yy + y * y, INFINITY, 0};
    for (size_t first = 0; first + f->shortest <= end; first++) {
      double cost = f->sums[first].cost + for_piece + fit_piece(f, first, end, for_slope).cost;
      if (cost < next->cost) {
        next->cost = cost;
        next->cut = first;
      }
    }
  }
}

static void list_segments(const fitter *f, const double *values, kp_stretches *segments) {
  for (size_t end = f->count; end > 0; end = f->sums[end].cut) {
    segments->count++;
  }
  for (size_t end = f->count, at = segments->count; end > 0; end = f->sums[end].cut) {
    size_t first = f->sums[end].cut;
    piece fit = fit_piece(f, first, end, price_of(f, slope_price));
    double rise = fit.slope * (double)(end - first - 1) / 2;
    kp_stretch *segment = &segments->items[--at];
    *segment = (kp_stretch){f->runs[first], f->runs[end - 1], f->unit * exp(fit.mean - rise),
                            f->unit * exp(fit.mean + rise)};
    if (fit.slope == 0) {
      for (size_t i = first; i < end; i++) {
        f->scratch[i - first] = values[f->runs[i]];
      }
      segment->start = segment->end = kp_median(f->scratch, end - first);
    }
  }
}

static bool passes(kp_stretch stretch, double threshold) {
  return fabs(stretch.end - stretch.start) > stretch.start * (threshold + 1e-9);
}

/* Small steps in a row add up to a drift, as slopes do. A bend is no step. */
static void find_changes(kp_trend *trend, double threshold, double deviation) {
  const kp_stretch *segments = trend->segments.items;
  kp_stretch calm = segments[0];
  for (size_t i = 1; i <= trend->segments.count; i++) {
    if (i < trend->segments.count) {
      kp_stretch step = {calm.to, segments[i].from, calm.end, segments[i].start};
      bool level =
          segments[i].start == segments[i].end && segments[i - 1].start == segments[i - 1].end;
      if (!passes(step, level ? threshold : fmax(threshold, 2 * deviation))) {
        calm.to = segments[i].to;
        calm.end = segments[i].end;
        continue;
      }
      trend->steps.items[trend->steps.count++] = step;
    }
    if (passes(calm, threshold)) {
      trend->drifts.items[trend->drifts.count++] = calm;
    }
    calm = i < trend->segments.count ? segments[i] : calm;
  }
}

static void fit(fitter *f, kp_trend *trend, const double *values, double threshold,
                bool may_be_exact) {
  f->deviation = f->count > 1 ? find_deviation(f) : 0;
  bool exact = may_be_exact && (f->deviation == 0 || f->count < KP_FEWEST_TO_FIT);
  if (!exact && f->count < KP_FEWEST_TO_FIT) {
    trend->first = values[f->runs[0]];
    trend->latest = values[f->runs[f->count - 1]];
    return;
  }
  f->deviation = exact ? exact_deviation : fmax(f->deviation, least_deviation);
  size_t shortest_if_noisy = f->count < 8 ? 2 : 3;
  f->shortest = exact ? 1 : shortest_if_noisy;
  /* Stalls close together shield each other from the first pass. */
  for (int pass = 0; !exact && pass < 2; pass++) {
    remove_stalls(f);
  }
  trend->deviation = f->deviation;
  split(f);
  list_segments(f, values, &trend->segments);
  find_changes(trend, threshold, f->deviation);
  trend->first = trend->segments.items[0].start;
  trend->latest = trend->segments.items[trend->segments.count - 1].end;
}

void kp_trend_fit(kp_trend *trend, const double *values, size_t count, double threshold,
                  bool may_be_exact) {
  kp_stretch *stretches = kp_xcalloc(3 * count + 1, sizeof *stretches);
  fitter f = {0, kp_xcalloc(count + 1, sizeof *f.runs), kp_xcalloc(count + 1, sizeof *f.logs),
              kp_xcalloc(count + 1, sizeof *f.scratch),
              .sums = kp_xcalloc(count + 1, sizeof *f.sums)};
  *trend = (kp_trend){{stretches, 0}, .first = NAN, .latest = NAN, .deviation = NAN};
  for (size_t run = 0; run < count; run++) {
    if (values[run] > 0) {
      f.unit = f.count ? f.unit : values[run];
      f.runs[f.count] = run;
      f.logs[f.count++] = log(values[run] / f.unit);
    }
  }
  if (f.count > 0) {
    trend->steps.items = stretches + count;
    trend->drifts.items = stretches + 2 * count;
    fit(&f, trend, values, threshold, may_be_exact);
  }
  free(f.runs);
  free(f.logs);
  free(f.scratch);
  free(f.sums);
}

void kp_trend_free(kp_trend *trend) { free(trend->segments.items); }
