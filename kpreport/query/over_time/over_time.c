#include "kpreport/query/over_time/over_time.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>

#include "analysis/figures.h"
#include "analysis/run_facts.h"
#include "kpreport/base/memory.h"

typedef struct {
  kp_over_time *run;
  pthread_mutex_t lock; /* ranks are visited on several threads */
} reading;

static void make_strips(kp_over_time *run, const kp_profile *profile) {
  uint32_t ranks = kp_row_count(profile, KP_TABLE_RANKS);
  uint32_t *rows = kp_allocated(kp_ranks_in_order(profile));
  uint32_t each = (ranks + KP_MAX_RANK_STRIPS - 1) / KP_MAX_RANK_STRIPS;
  run->strips = kp_xcalloc(KP_MAX_RANK_STRIPS, sizeof *run->strips);
  for (uint32_t first = 0; first < ranks; first += each) {
    kp_rank_strip *strip = &run->strips[run->strip_count++];
    strip->first_rank = kp_row_key(profile, KP_TABLE_RANKS, rows[first]).tag;
    strip->last_rank = kp_row_key(profile, KP_TABLE_RANKS, rows[MIN(first + each, ranks) - 1]).tag;
    for (uint32_t bin = 0; bin < KP_MAX_RUN_BINS; bin++) {
      strip->cells[bin].rank = KP_NONE;
    }
  }
  free(rows);
}

static void add_rank(const kp_profile *profile, void *context) {
  reading *in = context;
  kp_series_table series = kp_series_table_of(profile);
  double wall[KP_MAX_RUN_BINS] = {0};
  double mpi[KP_MAX_RUN_BINS] = {0};
  for (uint32_t row = 0; row < kp_row_count(profile, series.table); row++) {
    kp_key key = kp_row_key(profile, series.table, row);
    uint32_t bin = kp_bin_of_row(&in->run->steps.series.bins, key);
    if (key.node == KP_ROOT && bin != KP_NONE) {
      wall[bin] += kp_get_sum(profile, series.metrics[KP_SERIES_TIME], row);
      mpi[bin] += kp_get_sum(profile, series.metrics[KP_SERIES_MPI], row);
    }
  }
  uint32_t rank = profile->head.first_rank;
  kp_rank_strip *strip = in->run->strips;
  while (strip + 1 < in->run->strips + in->run->strip_count && strip->last_rank < rank) {
    strip++;
  }
  pthread_mutex_lock(&in->lock);
  for (uint32_t bin = 0; bin < KP_MAX_RUN_BINS; bin++) {
    struct kp_strip_cell *cell = &strip->cells[bin];
    double busy = wall[bin] > 0 ? 100 * fmax(1 - mpi[bin] / wall[bin], 0) : NAN;
    bool wins = cell->rank == KP_NONE || busy > cell->busy_pct ||
                (busy == cell->busy_pct && rank < cell->rank);
    if (!isnan(busy) && wins) {
      *cell = (struct kp_strip_cell){rank, busy};
    }
  }
  pthread_mutex_unlock(&in->lock);
}

bool kp_over_time_read(kp_over_time *run, const kp_selection *selection,
                       const kp_profile *profile) {
  *run = (kp_over_time){0};
  kp_check_memory(kp_steps_find(&run->steps, profile, selection->given.period.step));
  if (!selection->by_rank) {
    return true;
  }
  if (run->steps.series.bins.count > 1 && kp_row_count(profile, KP_TABLE_RANKS) > 1) {
    make_strips(run, profile);
    reading in = {run, PTHREAD_MUTEX_INITIALIZER};
    if (!kp_selection_revisit(selection, add_rank, &in)) {
      return false;
    }
  }
  return !kp_run_has_flag(profile, KP_RUN_TIMELINE) ||
         kp_event_lanes_read(&run->events, selection, profile->head.ranks);
}

void kp_over_time_free(kp_over_time *run) {
  kp_steps_free(&run->steps);
  free(run->strips);
  kp_event_lanes_free(&run->events);
}
