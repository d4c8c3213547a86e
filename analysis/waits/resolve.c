#include "analysis/waits/resolve.h"

#include <stdlib.h>
#include <sys/param.h>

#include "analysis/figures.h"
#include "analysis/waits/efficiency.h"
#include "analysis/waits/estimate.h"
#include "analysis/waits/without_core.h"

bool kp_waits_are_unresolved(const kp_profile *profile) {
  kp_wait_tables tables = kp_wait_tables_of(&profile->schema);
  return tables.is_whole && kp_row_count(profile, tables.times) > 0 &&
         kp_get(profile, tables.ideal, 0) == 0;
}

static kp_metric add_node_metric(kp_profile *profile, const char *name) {
  return kp_profile_add_metric(
      profile,
      &(kp_metric_info){.table = KP_TABLE_NODES, .name = name, .unit = KP_UNIT_NS, .detail = true});
}

static kp_wait_tables add_node_metrics(kp_profile *profile) {
  add_node_metric(profile, KP_WAIT_METRIC);
  add_node_metric(profile, KP_NO_CORE_METRIC);
  add_node_metric(profile, KP_UNSPLIT_METRIC);
  add_node_metric(profile, KP_WAIT_ERROR_METRIC);
  return kp_wait_tables_of(&profile->schema);
}

static kp_u128 squares_of(kp_u128 sum, uint64_t deviation, uint32_t ranks) {
  return (sum * sum + ranks - 1) / ranks + (kp_u128)deviation * deviation * ranks;
}

/* The stat of a part of `time` that sums to `sum`. Each rank gives up the same `least`, and keeps
 * the same share of the rest. */
static kp_stat stat_of_part(kp_stat time, uint64_t sum, double least, uint32_t ranks) {
  double rest = (double)time.sum - ranks * least;
  double share = rest > 0 ? fmin((double)sum / rest, 1) : 0;
  uint64_t deviation = kp_time_cell(share * kp_stat_stddev(&time, ranks));
  kp_stat part = time;
  part.sum = sum;
  /* Rounding must not put the mean outside the range. */
  part.min = MIN(kp_time_cell(share * ((double)time.min - least)), sum / ranks);
  part.max = MAX(kp_time_cell(share * ((double)time.max - least)), (sum + ranks - 1) / ranks);
  part.squares = squares_of(sum, deviation, ranks);
  return part;
}

static void set_part(kp_profile *profile, kp_metric metric, uint32_t row, kp_stat time, double sum,
                     double least) {
  if (metric != KP_NO_METRIC && kp_rule_has_stat(kp_metric_of(profile, metric)->rule) &&
      kp_time_cell(sum) > 0) {
    kp_set_stat(profile, metric, row,
                stat_of_part(time, kp_time_cell(sum), least, profile->head.ranks));
  }
}

/* Transfer takes every rank about as long, so the ranks' waiting differs as their times do. This is
 * the part of a call's time that is the same on each rank. */
static double even_part(kp_stat time, double wait, uint32_t ranks) {
  return fmin(((double)time.sum - wait) / ranks, (double)time.min);
}

static void set_wait(kp_profile *profile, kp_metric metric, uint32_t row, kp_stat time,
                     double wait) {
  set_part(profile, metric, row, time, wait, even_part(time, wait, profile->head.ranks));
}

static void store_waits(kp_estimate *estimate) {
  kp_profile *profile = estimate->profile;
  uint32_t nodes = kp_row_count(profile, KP_TABLE_NODES);
  for (uint32_t i = estimate->group_count; i-- > 0;) {
    const kp_call_group *group = &estimate->groups[i];
    if (group->node == KP_NONE) {
      continue;
    }
    if (i >= nodes) {
      set_wait(profile, estimate->sites.site_wait, i - nodes, group->time, group->wait);
      set_part(profile, estimate->sites.site_wait_error, i - nodes, group->time, group->error, 0);
      estimate->groups[group->node].wait += group->wait;
      estimate->groups[group->node].no_core += group->no_core;
      estimate->groups[group->node].unsplit += group->unsplit;
      estimate->groups[group->node].error =
          hypot(estimate->groups[group->node].error, group->error);
    } else {
      kp_stat time = kp_get_stat(profile, KP_NODE_TIME, i);
      set_wait(profile, estimate->tables.wait, i, time, group->wait);
      set_part(profile, estimate->tables.no_core, i, time, group->no_core, 0);
      set_part(profile, estimate->tables.unsplit, i, time, group->unsplit, 0);
      set_part(profile, estimate->tables.wait_error, i, time, group->error, 0);
    }
  }
}

/* The bounds of the causes need these, also when a filter has removed the MPI calls. */
static void store_totals(kp_estimate *estimate) {
  double unsplit = 0;
  for (uint32_t i = 0; i < estimate->group_count; i++) {
    const kp_call_group *group = &estimate->groups[i];
    unsplit += group->node != KP_NONE && estimate->on_main_thread[group->node] ? group->unsplit : 0;
  }
  kp_put(estimate->profile, estimate->tables.total_wait, 0, kp_time_cell(estimate->wait));
  kp_put(estimate->profile, estimate->tables.total_error, 0, kp_time_cell(estimate->error));
  kp_put(estimate->profile, estimate->tables.total_unsplit, 0, kp_time_cell(unsplit));
}

/* On an ideal network the run loses the mean rank's transfer. It still takes as long as the slowest
 * rank's work between each two collectives. Where cores were short, waiting that no work explains
 * may be for a rank that was held up inside MPI, and so could end with the transfer. */
static void store_ideal_time(kp_estimate *estimate) {
  kp_profile *profile = estimate->profile;
  const kp_wait_tables *tables = &estimate->tables;
  double useful = kp_get_sum(profile, tables->useful, 0);
  double doubtful = estimate->cores_were_short ? fmin(estimate->blameless, estimate->wait) : 0;
  double unsplit = estimate->unsplit + doubtful;
  double transfer = kp_get_sum(profile, tables->elapsed, 0) - useful - (estimate->wait - doubtful) -
                    kp_cell_of(estimate, tables->spinning, 0);
  double ideal = fmax(kp_get_max(profile, tables->elapsed, 0) - transfer / estimate->ranks,
                      (useful + kp_ideal_collective_wait(estimate)) / estimate->ranks);
  double error = estimate->error / estimate->ranks;
  kp_put(profile, tables->ideal, 0, kp_time_cell(fmax(ideal - error, 1)));
  kp_put(profile, tables->all_unsplit, 0, kp_time_cell(unsplit / estimate->ranks));
  kp_put(profile, tables->in_threads, 0, kp_time_cell(estimate->in_threads / estimate->ranks));
  /* Bounds leave room for the sample's error at both ends, and an estimate does not. These cells
   * keep the largest value that they are given. */
  if (kp_efficiency_of(profile).is_bound) {
    kp_put(profile, tables->all_unsplit, 0, kp_time_cell(unsplit / estimate->ranks + 2 * error));
  } else {
    kp_put(profile, tables->ideal, 0, kp_time_cell(ideal));
  }
}

static void drop_sample(kp_profile *profile, const kp_wait_tables *tables) {
  const kp_table sample[] = {tables->meetings, tables->calls, tables->work, tables->stacks,
                             tables->thresholds};
  for (size_t i = 0; i < sizeof sample / sizeof *sample; i++) {
    kp_table_clear(profile, sample[i]);
  }
}

static bool run_steps(kp_estimate *estimate) {
  kp_profile *profile = estimate->profile;
  uint32_t other_threads = kp_other_threads_node(profile);
  estimate->on_main_thread[KP_ROOT] = true;
  for (uint32_t node = 1; node < kp_row_count(profile, KP_TABLE_NODES); node++) {
    estimate->on_main_thread[node] =
        node != other_threads && estimate->on_main_thread[kp_node_parent(profile, node)];
  }
  kp_judge_meetings(estimate);
  if (!kp_share_calls(estimate) || !kp_split_calls(estimate)) {
    return false;
  }
  if (!kp_charge_causes(estimate)) {
    kp_table_clear(profile, estimate->tables.causes);
    return false;
  }
  kp_compare_stacks(estimate);
  store_totals(estimate);
  store_ideal_time(estimate);
  store_waits(estimate);
  drop_sample(profile, &estimate->tables);
  return !profile->failed;
}

bool kp_resolve_waits(kp_profile *profile) {
  if (!kp_waits_are_unresolved(profile)) {
    return true;
  }
  kp_trim_wait_tables(profile, false);
  kp_estimate estimate = {.profile = profile,
                          .tables = add_node_metrics(profile),
                          .sites = kp_sample_tables_of(&profile->schema),
                          .ranks = profile->head.ranks,
                          .cores_were_short = kp_cores_were_short(profile)};
  uint32_t nodes = kp_row_count(profile, KP_TABLE_NODES);
  estimate.group_count = nodes + kp_row_count(profile, estimate.sites.call_sites);
  estimate.meetings =
      calloc(kp_row_count(profile, estimate.tables.meetings) + 1, sizeof *estimate.meetings);
  estimate.groups = calloc(estimate.group_count, sizeof *estimate.groups);
  estimate.on_main_thread = calloc(nodes, sizeof *estimate.on_main_thread);
  bool ok = estimate.meetings && estimate.groups && estimate.on_main_thread && run_steps(&estimate);
  free(estimate.meetings);
  free(estimate.groups);
  free(estimate.on_main_thread);
  return ok;
}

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

/* The part's ranks get the waiting that set_wait has given them in the whole, with the even
 * part of the time shared out by their calls. Returns it. */
static double adopt_wait(const adoption *of, metric_pair wait, metric_pair time, metric_pair calls,
                         uint32_t row, uint32_t whole_row) {
  double whole_wait = kp_get_sum(of->whole, wait.in_whole, whole_row);
  kp_stat whole_time = kp_get_stat(of->whole, time.in_whole, whole_row);
  double share_of_calls =
      kp_get_sum(of->part, calls.in_part, row) / kp_get_sum(of->whole, calls.in_whole, whole_row);
  uint32_t ranks = of->whole->head.ranks;
  double even = ranks * even_part(whole_time, whole_wait, ranks);
  kp_stat own_time = kp_get_stat(of->part, time.in_part, row);
  double rest = fmax((double)own_time.sum - share_of_calls * even, 0);
  double own_wait = whole_wait > 0 ? rest * whole_wait / ((double)whole_time.sum - even) : 0;
  set_wait(of->part, wait.in_part, row, own_time, own_wait);
  return own_wait;
}

/* The part's ranks have the same share of their time in that metric as the whole's. */
static double adopt_share(const adoption *of, metric_pair metric, metric_pair time, uint32_t row,
                          uint32_t whole_row, double most) {
  kp_stat own_time = kp_get_stat(of->part, time.in_part, row);
  double share = kp_get_sum(of->whole, metric.in_whole, whole_row) /
                 kp_get_sum(of->whole, time.in_whole, whole_row);
  double sum = share > 0 ? fmin(share * (double)own_time.sum, most) : 0;
  set_part(of->part, metric.in_part, row, own_time, sum, 0);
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
  bool has_all_ranks = of->part->head.ranks == of->whole->head.ranks;
  if (has_all_ranks || whole_wait == 0) {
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

/* A node that only a late rank outside the part has is charged to nothing. */
static void adopt_causes(const adoption *of, const kp_wait_tables *own, const kp_wait_tables *all,
                         double share) {
  const metric_pair metrics[] = {{own->cause_wait, all->cause_wait},
                                 {own->cause_passed_on, all->cause_passed_on},
                                 {own->cause_in_turn, all->cause_in_turn}};
  for (uint32_t whole_row = 0; whole_row < kp_row_count(of->whole, all->causes); whole_row++) {
    kp_key key = kp_row_key(of->whole, all->causes, whole_row);
    key.node = of->nodes[key.node];
    if (key.node != KP_NONE) {
      uint32_t row = kp_row_add(of->part, own->causes, key);
      for (size_t i = 0; i < sizeof metrics / sizeof *metrics; i++) {
        scale_cell(of, metrics[i], row, whole_row, share);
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
  stat.squares = squares_of(stat.sum, deviation, of->part->head.ranks);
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
  kp_wait_tables own = add_node_metrics(part);
  kp_wait_tables all = kp_wait_tables_of(&whole->schema);
  double share = adopt_nodes(&of, &own, &all);
  adopt_causes(&of, &own, &all, share);
  adopt_sites(&of);
  adopt_stacks(&of, &own, &all);
  if (kp_row_count(whole, all.times) > 0) {
    adopt_times(&of, &own, &all);
    adopt_totals(&of, &own, &all, share);
  }
  drop_sample(part, &own);
  free(of.nodes);
  return !part->failed;
}
