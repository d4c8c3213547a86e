/* What the page shows of a run over time: its steps, its ranks bin by bin, and its events. */
#ifndef KP_OVER_TIME_H
#define KP_OVER_TIME_H

#include "analysis/series/steps.h"
#include "kpreport/query/over_time/events.h"

enum { KP_MAX_RANK_STRIPS = 32 };

/* Neighbouring ranks. For each bin it has the one of them that spent the least time in MPI. */
typedef struct {
  uint32_t first_rank;
  uint32_t last_rank;
  struct kp_strip_cell {
    uint32_t rank;   /* KP_NONE where none of them ran */
    double busy_pct; /* its share of the bin outside MPI calls */
  } cells[KP_MAX_RUN_BINS];
} kp_rank_strip;

typedef struct {
  kp_steps steps;
  kp_rank_strip *strips; /* none without rank files, or with one rank */
  uint32_t strip_count;
  kp_event_lanes events;
} kp_over_time;

/* `profile` is the selection's. False after printing an error. Free the result either way. */
bool kp_over_time_read(kp_over_time *run, const kp_selection *selection, const kp_profile *profile);
void kp_over_time_free(kp_over_time *run);

#endif
