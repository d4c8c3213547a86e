#include "analysis/waits/adopt.h"

#include <stdlib.h>

#include "analysis/figures.h"
#include "analysis/status.h"
#include "analysis/waits/estimate.h"
#include "analysis/waits/results.h"

/* The same cells in a part of a run and in the whole. */
typedef struct {
  kp_metric in_part;
  kp_metric in_whole;
} metric_pair;

typedef struct {
  kp_profile *part;
  const kp_profile *whole;
  uint32_t *nodes; /* the part's row for each of the whole's, or KP_NONE */
} adoption;

static bool has_all_ranks(const adoption *of) {
  return of->part->head.ranks == of->whole->head.ranks;
}

/* The part's ranks get the waiting that kp_set_wait has given them in the whole, with the even
 * part of the time shared out by their calls. Returns it. */
static double adopt_wait(const adoption *of, metric_pair wait, metric_pair time, metric_pair calls,
                         uint32_t row, uint32_t whole_row) {
  double whole_wait = kp_get_sum(of->whole, wait.in_whole, whole_row);
  kp_stat whole_time = kp_get_stat(of->whole, time.in_whole, whole_row);
  double share_of_calls =
      kp_get_sum(of->part, calls.in_part, row) / kp_get_sum(of->whole, calls.in_whole, whole_row);
  uint32_t ranks = of->whole->head.ranks;
  double even = ranks * kp_even_part(whole_time, whole_wait, ranks);
  kp_stat own_time = kp_get_stat(of->part, time.in_part, row);
  double rest = fmax((double)own_time.sum - share_of_calls * even, 0);
  double own_wait = whole_wait > 0 ? rest * whole_wait / ((double)whole_time.sum - even) : 0;
  kp_set_wait(of->part, wait.in_part, row, own_time, own_wait);
  return own_wait;
}

/* The part's ranks have the same share of their time in that metric as the whole's. */
static double adopt_share(const adoption *of, metric_pair metric, metric_pair time, uint32_t row,
                          uint32_t whole_row, double most) {
  kp_stat own_time = kp_get_stat(of->part, time.in_part, row);
  double share = kp_get_sum(of->whole, metric.in_whole, whole_row) /
                 kp_get_sum(of->whole, time.in_whole, whole_row);
  double sum = share > 0 ? fmin(share * (double)own_time.sum, most) : 0;
  kp_set_part_of_time(of->part, metric.in_part, row, own_time, sum, 0);
  return sum;
}

/* Returns the part's share of the whole's waiting. */
static double adopt_nodes(const adoption *of, const kp_wait_tables *own,
                          const kp_wait_tables *all) {
  double part_wait = 0;
  double whole_wait = 0;
  for (uint32_t node = 1; node < kp_row_count(of->whole, KP_TABLE_NODES); node++) {
    kp_key key = kp_row_key(of->whole, KP_TABLE_NODES, node);
    key.node = of->nodes[key.node];
    key.label = kp_text_find(of->part, kp_text(of->whole, key.label));
    uint32_t row = of->nodes[node] = kp_row_find(of->part, KP_TABLE_NODES, key);
    whole_wait += kp_get_sum(of->whole, all->wait, node);
    if (row == KP_NONE || key.tag != KP_KIND_MPI) {
      continue;
    }
    const metric_pair time = {KP_NODE_TIME, KP_NODE_TIME};
    double wait = adopt_wait(of, (metric_pair){own->wait, all->wait}, time,
                             (metric_pair){KP_NODE_CALLS, KP_NODE_CALLS}, row, node);
    double rest = kp_get_sum(of->part, KP_NODE_TIME, row) - wait;
    rest -= adopt_share(of, (metric_pair){own->no_core, all->no_core}, time, row, node, rest);
    adopt_share(of, (metric_pair){own->unsplit, all->unsplit}, time, row, node, rest);
    adopt_share(of, (metric_pair){own->wait_error, all->wait_error}, time, row, node, INFINITY);
    part_wait += wait;
  }
  if (has_all_ranks(of) || whole_wait == 0) {
    return (double)of->part->head.ranks / of->whole->head.ranks;
  }
  return part_wait / whole_wait;
}

static void adopt_sites(const adoption *of) {
  kp_sample_tables own = kp_sample_tables_of(&of->part->schema);
  kp_sample_tables all = kp_sample_tables_of(&of->whole->schema);
  for (uint32_t whole_row = 0; whole_row < kp_row_count(of->whole, all.call_sites); whole_row++) {
    kp_key key = kp_row_key(of->whole, all.call_sites, whole_row);
    key.node = of->nodes[key.node];
    key.label = kp_text_find(of->part, kp_text(of->whole, key.label));
    uint32_t row = kp_row_find(of->part, own.call_sites, key);
    if (row != KP_NONE) {
      const metric_pair time = {own.site_time, all.site_time};
      adopt_wait(of, (metric_pair){own.site_wait, all.site_wait}, time,
                 (metric_pair){own.site_calls, all.site_calls}, row, whole_row);
      adopt_share(of, (metric_pair){own.site_wait_error, all.site_wait_error}, time, row, whole_row,
                  INFINITY);
    }
  }
}

static void scale_cell(const adoption *of, metric_pair metric, uint32_t row, uint32_t whole_row,
                       double share) {
  kp_put(of->part, metric.in_part, row,
         kp_time_cell(share * (double)kp_get(of->whole, metric.in_whole, whole_row)));
}

/* How many of the part's ranks can have waited for the late rank of a cause: all but itself. */
static uint32_t waiters_for(const adoption *of, kp_key cause) {
  return of->part->head.ranks - (kp_rank_row(of->part, cause.tag) != KP_NONE);
}

/* The share of each cause that one waiting rank gets, if the part is to get `share` of them all. */
static double share_per_waiter(const adoption *of, const kp_wait_tables *all, double share) {
  double wait = 0;
  double times_waiters = 0;
  for (uint32_t row = 0; row < kp_row_count(of->whole, all->causes); row++) {
    double own = (double)kp_get(of->whole, all->cause_wait, row);
    wait += own;
    times_waiters += own * waiters_for(of, kp_row_key(of->whole, all->causes, row));
  }
  return times_waiters > 0 ? share * wait / times_waiters : 0;
}

/* A node that only a late rank outside the part has is charged to nothing. */
static void adopt_causes(const adoption *of, const kp_wait_tables *own, const kp_wait_tables *all,
                         double share) {
  const metric_pair metrics[] = {{own->cause_wait, all->cause_wait},
                                 {own->cause_passed_on, all->cause_passed_on},
                                 {own->cause_in_turn, all->cause_in_turn}};
  double per_waiter = share_per_waiter(of, all, share);
  for (uint32_t whole_row = 0; whole_row < kp_row_count(of->whole, all->causes); whole_row++) {
    kp_key key = kp_row_key(of->whole, all->causes, whole_row);
    key.node = of->nodes[key.node];
    double own_share = has_all_ranks(of) ? 1 : fmin(per_waiter * waiters_for(of, key), 1);
    if (key.node != KP_NONE && own_share > 0) {
      uint32_t row = kp_row_add(of->part, own->causes, key);
      for (size_t i = 0; i < sizeof metrics / sizeof *metrics; i++) {
        scale_cell(of, metrics[i], row, whole_row, own_share);
      }
    }
  }
}

/* These shrink as the causes do, which so keep their bounds. */
static void adopt_totals(const adoption *of, const kp_wait_tables *own, const kp_wait_tables *all,
                         double share) {
  scale_cell(of, (metric_pair){own->total_wait, all->total_wait}, 0, 0, share);
  scale_cell(of, (metric_pair){own->total_error, all->total_error}, 0, 0, share);
  scale_cell(of, (metric_pair){own->total_unsplit, all->total_unsplit}, 0, 0, share);
}

static void adopt_stacks(const adoption *of, const kp_wait_tables *own, const kp_wait_tables *all) {
  const metric_pair metrics[] = {{own->stack_late, all->stack_late},
                                 {own->stack_usual, all->stack_usual},
                                 {own->stack_seen, all->stack_seen}};
  for (uint32_t whole_row = 0; whole_row < kp_row_count(of->whole, all->late_stacks); whole_row++) {
    kp_key key = kp_row_key(of->whole, all->late_stacks, whole_row);
    key.node = of->nodes[key.node];
    if (key.node != KP_NONE) {
      key.label = kp_intern_text(of->part, kp_text(of->whole, key.label));
      uint32_t row = kp_row_add(of->part, own->late_stacks, key);
      for (size_t i = 0; i < sizeof metrics / sizeof *metrics; i++) {
        kp_put(of->part, metrics[i].in_part, row,
               kp_get(of->whole, metrics[i].in_whole, whole_row));
      }
    }
  }
}

/* Keeps the whole's mean and spread, although the part may have fewer ranks. */
static void adopt_stat(const adoption *of, metric_pair metric) {
  kp_stat stat = kp_get_stat(of->whole, metric.in_whole, 0);
  uint32_t ranks = of->whole->head.ranks;
  uint64_t deviation = kp_time_cell(kp_stat_stddev(&stat, ranks));
  stat.sum = stat.sum * of->part->head.ranks / ranks;
  stat.squares = kp_squares_of(stat.sum, deviation, of->part->head.ranks);
  kp_set_stat(of->part, metric.in_part, 0, stat);
}

/* The efficiency of some ranks alone would not say why they are idle. */
static void adopt_times(const adoption *of, const kp_wait_tables *own, const kp_wait_tables *all) {
  adopt_stat(of, (metric_pair){own->elapsed, all->elapsed});
  adopt_stat(of, (metric_pair){own->useful, all->useful});
  adopt_stat(of, (metric_pair){own->without_core, all->without_core});
  if (!of->part->head.merged) {
    kp_put(of->part, own->job_useful, 0, kp_time_cell(kp_get_mean(of->whole, all->useful, 0)));
  }
  kp_put(of->part, own->ideal, 0, kp_get(of->whole, all->ideal, 0));
  kp_put(of->part, own->all_unsplit, 0, kp_get(of->whole, all->all_unsplit, 0));
  kp_put(of->part, own->in_threads, 0, kp_get(of->whole, all->in_threads, 0));
}

bool kp_adopt_waits(kp_profile *part, const kp_profile *whole) {
  adoption of = {part, whole, calloc(kp_row_count(whole, KP_TABLE_NODES), sizeof(uint32_t))};
  if (!of.nodes) {
    return false;
  }
  kp_trim_wait_tables(part, false);
  kp_wait_tables own = kp_add_wait_metrics(part);
  kp_wait_tables all = kp_wait_tables_of(&whole->schema);
  double share = adopt_nodes(&of, &own, &all);
  adopt_causes(&of, &own, &all, share);
  adopt_sites(&of);
  adopt_stacks(&of, &own, &all);
  if (kp_row_count(whole, all.times) > 0) {
    adopt_times(&of, &own, &all);
    adopt_totals(&of, &own, &all, share);
  }
  kp_drop_wait_sample(part, &own);
  free(of.nodes);
  return !part->failed;
}
