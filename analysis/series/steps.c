#include "analysis/series/steps.h"

#include <math.h>

#include "analysis/run_facts.h"

double kp_step_bin_start(const kp_steps *steps, uint32_t bin) {
  return bin < steps->bin_count ? steps->bins[bin].start_ns : steps->end_ns;
}

double kp_steps_in(const kp_steps *steps, uint32_t first, uint32_t end) {
  const kp_step_bin *last = &steps->bins[end - 1];
  return (double)(last->first_step + last->steps - steps->bins[first].first_step);
}

static double part_of(double value, double from, double to) {
  return to > from ? fmin(fmax((value - from) / (to - from), 0), 1) : 1;
}

double kp_steps_done_at(const kp_steps *steps, double ns) {
  uint32_t i = 0;
  while (i + 1 < steps->bin_count && steps->bins[i + 1].start_ns <= ns) {
    i++;
  }
  const kp_step_bin *bin = &steps->bins[i];
  return (double)bin->first_step +
         (double)bin->steps * part_of(ns, bin->start_ns, kp_step_bin_start(steps, i + 1));
}

double kp_time_of_step(const kp_steps *steps, double step) {
  uint32_t i = 0;
  while (i + 1 < steps->bin_count && (double)steps->bins[i + 1].first_step <= step) {
    i++;
  }
  const kp_step_bin *bin = &steps->bins[i];
  return bin->start_ns +
         (kp_step_bin_start(steps, i + 1) - bin->start_ns) *
             part_of(step, (double)bin->first_step, (double)(bin->first_step + bin->steps));
}

void kp_keep_steady_bins(const kp_steps *steps, uint32_t *first, uint32_t *end) {
  const kp_bins *bins = &steps->series.bins;
  while (*first < *end &&
         kp_bin_start(bins, *first) < steps->bins[steps->first_steady_bin].start_ns) {
    ++*first;
  }
  while (*first < *end && kp_bin_start(bins, *end) > steps->end_ns) {
    --*end;
  }
}

bool kp_warm_up_has_own_bins(const kp_steps *steps) {
  return steps->bins[steps->first_steady_bin].start_ns - steps->bins[0].start_ns >=
         ldexp(2, (int)steps->series.bins.scale);
}

double kp_share_of_bin(const kp_steps *steps, uint32_t bin, uint32_t first, uint32_t end) {
  double from = kp_bin_start(&steps->series.bins, bin);
  double to = kp_bin_start(&steps->series.bins, bin + 1);
  return part_of(kp_step_bin_start(steps, end), from, to) -
         part_of(kp_step_bin_start(steps, first), from, to);
}

double kp_own_time_per_step(const kp_steps *steps, const kp_series_track *track, uint32_t first,
                            uint32_t end) {
  const kp_bins *bins = &steps->series.bins;
  double from = ldexp(kp_step_bin_start(steps, first) + (double)bins->lead_ns, -(int)bins->scale);
  double to = kp_step_bin_start(steps, end);
  double time = 0;
  for (uint32_t bin = (uint32_t)fmin(fmax(from, 0), bins->count);
       bin < bins->count && kp_bin_start(bins, bin) < to; bin++) {
    time += kp_own_time(&steps->series, track, bin) * kp_share_of_bin(steps, bin, first, end);
  }
  return time / kp_steps_in(steps, first, end);
}

double kp_excess_per_step(const kp_steps *steps, const kp_series_track *track, uint32_t first,
                          uint32_t end) {
  double excess = 0;
  for (uint32_t bin = 0; bin < steps->series.bins.count; bin++) {
    const kp_series_point *point = &track->points[bin];
    excess += fmax(point->max_time - point->time, 0) * kp_share_of_bin(steps, bin, first, end);
  }
  return excess / kp_steps_in(steps, first, end);
}
