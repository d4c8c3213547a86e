#include "analysis/waits/resolve.h"

#include <stdlib.h>

#include "analysis/figures.h"
#include "analysis/waits/efficiency.h"
#include "analysis/waits/estimate.h"
#include "analysis/waits/results.h"
#include "analysis/waits/without_core.h"

bool kp_waits_are_unresolved(const kp_profile *profile) {
  kp_wait_tables tables = kp_wait_tables_of(&profile->schema);
  return tables.is_whole && kp_row_count(profile, tables.times) > 0 &&
         kp_get(profile, tables.ideal, 0) == 0;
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
      kp_set_wait(profile, estimate->sites.site_wait, i - nodes, group->time, group->wait);
      kp_set_part_of_time(profile, estimate->sites.site_wait_error, i - nodes, group->time,
                          group->error, 0);
      estimate->groups[group->node].wait += group->wait;
      estimate->groups[group->node].no_core += group->no_core;
      estimate->groups[group->node].unsplit += group->unsplit;
      estimate->groups[group->node].error =
          hypot(estimate->groups[group->node].error, group->error);
    } else {
      kp_stat time = kp_get_stat(profile, KP_NODE_TIME, i);
      kp_set_wait(profile, estimate->tables.wait, i, time, group->wait);
      kp_set_part_of_time(profile, estimate->tables.no_core, i, time, group->no_core, 0);
      kp_set_part_of_time(profile, estimate->tables.unsplit, i, time, group->unsplit, 0);
      kp_set_part_of_time(profile, estimate->tables.wait_error, i, time, group->error, 0);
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
  kp_drop_wait_sample(profile, &estimate->tables);
  return !profile->failed;
}

bool kp_resolve_waits(kp_profile *profile) {
  if (!kp_waits_are_unresolved(profile)) {
    return true;
  }
  kp_trim_wait_tables(profile, false);
  kp_estimate estimate = {.profile = profile,
                          .tables = kp_add_wait_metrics(profile),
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
