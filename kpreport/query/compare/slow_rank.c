#include "kpreport/query/compare/slow_rank.h"

#include <math.h>

uint32_t kp_usual_rank(const kp_aligned_runs *aligned, kp_measure measure, uint32_t item,
                       bool slowest) {
  size_t count = aligned->runs - aligned->base_runs;
  for (size_t i = 0; i < count; i++) {
    kp_over_ranks figures = kp_item_figures(aligned, measure, item, aligned->base_runs + i);
    aligned->scratch[i] = slowest ? figures.max_rank : figures.min_rank;
  }
  kp_sort_doubles(aligned->scratch, count);
  size_t votes = 0;
  for (size_t i = 0; i < count; i++) {
    votes += aligned->scratch[i] == aligned->scratch[count / 2];
  }
  return 2 * votes > count ? (uint32_t)aligned->scratch[count / 2] : KP_NONE;
}

/* The mean or the variance of all ranks but the slowest, which a stat determines. */
static kp_levels other_ranks(const kp_aligned_runs *aligned, kp_measure measure, uint32_t item,
                             bool variance) {
  for (size_t run = 0; run < aligned->runs; run++) {
    kp_over_ranks figures = kp_item_figures(aligned, measure, item, run);
    double ranks = aligned->comparison->runs[run].ranks_present;
    double lead = figures.parts[KP_PART_MAX] - figures.parts[KP_PART_MEAN];
    aligned->scratch[run] =
        ranks < 2  ? NAN
        : variance ? ranks / (ranks - 1) *
                         (pow(figures.parts[KP_PART_STDDEV], 2) - lead * lead / (ranks - 1))
                   : figures.parts[KP_PART_MEAN] - lead / (ranks - 1);
  }
  return kp_series_levels(aligned, aligned->scratch);
}

uint32_t kp_lone_rank(const kp_aligned_runs *aligned, kp_measure measure, uint32_t item) {
  kp_levels slowest = kp_item_levels(aligned, measure, item, KP_PART_MAX);
  kp_levels others = other_ranks(aligned, measure, item, false);
  double ranks = aligned->comparison->runs[aligned->base_runs].ranks_present;
  double loss = kp_growth(slowest);
  /* The others grew by less than half as much, and a second slow rank would have scattered them. */
  double allowed =
      others.base > 1 ? others.base * (sqrt(slowest.new / slowest.base) - 1) : loss / 20 / ranks;
  double scatter = loss * fmax(0.15, 0.6 * sqrt(fmax(0, ranks - 2)) / (ranks - 1));
  bool lone = kp_growth(others) < allowed &&
              !(kp_growth(other_ranks(aligned, measure, item, true)) > scatter * scatter);
  return lone ? kp_usual_rank(aligned, measure, item, true) : KP_NONE;
}
