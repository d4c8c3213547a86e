#include "analysis/series/robust.h"

#include <math.h>

#include "analysis/series/series.h"

double kp_median_of(const double *values, uint32_t first, uint32_t end) {
  double sorted[KP_MAX_RUN_BINS];
  uint32_t count = 0;
  for (uint32_t i = first; i < end; i++) {
    uint32_t place = count++;
    for (; place > 0 && sorted[place - 1] > values[i]; place--) {
      sorted[place] = sorted[place - 1];
    }
    sorted[place] = values[i];
  }
  return count ? (sorted[(count - 1) / 2] + sorted[count / 2]) / 2 : 0;
}

double kp_noise_of(const double *values, uint32_t first, uint32_t end) {
  double differences[KP_MAX_RUN_BINS] = {0};
  uint32_t count = 0;
  for (uint32_t i = first + 1; i < end; i++) {
    differences[count++] = values[i] - values[i - 1];
  }
  double usual = kp_median_of(differences, 0, count);
  for (uint32_t i = 0; i < count; i++) {
    differences[i] = fabs(differences[i] - usual);
  }
  /* For normal noise, the median size of a difference is 0.954 deviations. */
  return kp_median_of(differences, 0, count) / 0.954;
}

/* The median slope between each value and the one that lies half of the range further on. */
kp_trend_line kp_fit_line(const double *x, const double *y, uint32_t first, uint32_t end) {
  double figures[KP_MAX_RUN_BINS];
  uint32_t count = 0;
  uint32_t half = (end - first + 1) / 2;
  for (uint32_t i = first; i + half < end; i++) {
    if (x[i + half] > x[i]) {
      figures[count++] = (y[i + half] - y[i]) / (x[i + half] - x[i]);
    }
  }
  kp_trend_line line = {.slope = kp_median_of(figures, 0, count)};
  for (uint32_t i = first; i < end; i++) {
    figures[i] = y[i] - line.slope * x[i];
  }
  line.base = kp_median_of(figures, first, end);
  return line;
}
