#include "analysis/waits/late_work.h"

#include <stdlib.h>

#include "analysis/figures.h"
#include "analysis/waits/efficiency.h"
#include "analysis/waits/late_function.h"
#include "analysis/waits/without_core.h"
#include "formats/model/cost.h"
#include "formats/model/wait_tables.h"

/* In a run with much unsplit time, a cause's waiting is a bound if that time could add this share
 * to it. */
static const double GROWTH_THAT_MATTERS = 0.1;

static double above_mean(const kp_profile *profile, const kp_late_work *cause) {
  kp_metric time = kp_metric_of_work(profile, cause);
  return kp_get_max(profile, time, cause->node) - kp_get_mean(profile, time, cause->node);
}

static bool has_all_ranks(const kp_profile *profile) {
  return profile->head.ranks == profile->head.run_ranks;
}

/* The totals decide too: several ranks can be late in every step, and a small sample can favour one
 * rank by chance. They include time without a core, which may be all that one rank has more of. */
static bool late_rank_is_fixed(const kp_profile *profile, const kp_late_work *cause) {
  double more_work = cause->above_mean_ns - kp_uneven_time_without_core(profile);
  return !(has_all_ranks(profile) && kp_totals_are_even(cause)) && !kp_is_done_in_turn(cause) &&
         (cause->rank_share >= KP_MOSTLY_ONE_RANK ||
          more_work >= KP_MOSTLY_ONE_RANK * kp_estimated_wait(cause));
}

static int costliest_first(const void *left, const void *right, void *profile) {
  const kp_late_work *a = left;
  const kp_late_work *b = right;
  int order = KP_LARGER_FIRST(a->wait_ns, b->wait_ns);
  return order ? order : kp_compare_paths(profile, a->node, b->node);
}

/* Sums the rows into `by_node`. Until the end, `rank_share` holds the latest rank's waiting. */
static void add_rows(const kp_profile *profile, const kp_wait_tables *tables,
                     kp_late_work *by_node) {
  for (uint32_t row = 0; row < kp_row_count(profile, tables->causes); row++) {
    kp_key key = kp_row_key(profile, tables->causes, row);
    kp_late_work *cause = &by_node[key.node];
    double wait = (double)kp_get(profile, tables->cause_wait, row) / profile->head.ranks;
    cause->node = key.node;
    cause->wait_ns += wait;
    cause->passed_on_ns +=
        (double)kp_get(profile, tables->cause_passed_on, row) / profile->head.ranks;
    cause->in_turn_ns += (double)kp_get(profile, tables->cause_in_turn, row) / profile->head.ranks;
    if (wait > cause->rank_share || (wait == cause->rank_share && key.tag < cause->rank)) {
      cause->rank_share = wait;
      cause->rank = key.tag;
    }
  }
}

static void add_totals(const kp_profile *profile, const kp_wait_tables *tables,
                       kp_late_works *found) {
  uint32_t other_threads = kp_other_threads_node(profile);
  for (uint32_t node = 1; node < kp_row_count(profile, KP_TABLE_NODES); node++) {
    uint32_t top = node;
    while (kp_node_kind(profile, node) == KP_KIND_MPI && kp_node_parent(profile, top) != KP_ROOT) {
      top = kp_node_parent(profile, top);
    }
    if (kp_node_kind(profile, node) == KP_KIND_MPI && top != other_threads) {
      found->wait_ns += kp_get_mean(profile, tables->wait, node);
      found->no_core_ns += kp_get_mean(profile, tables->no_core, node);
      found->unsplit_ns += kp_get_mean(profile, tables->unsplit, node);
    }
  }
}

static bool is_measured(const kp_profile *profile, const kp_wait_tables *tables) {
  return tables->wait != KP_NO_METRIC && kp_row_count(profile, tables->times) > 0;
}

double kp_measured_waiting(const kp_profile *profile) {
  kp_wait_tables tables = kp_wait_tables_of(&profile->schema);
  kp_late_works totals = {0};
  add_totals(profile, &tables, &totals);
  return is_measured(profile, &tables) ? totals.wait_ns : NAN;
}

double kp_waiting_charged_to(const kp_profile *profile, uint32_t rank) {
  kp_wait_tables tables = kp_wait_tables_of(&profile->schema);
  double sum = 0;
  for (uint32_t row = 0; row < kp_row_count(profile, tables.causes); row++) {
    if (rank == KP_NONE || kp_row_key(profile, tables.causes, row).tag == rank) {
      sum += (double)kp_get(profile, tables.cause_wait, row);
    }
  }
  return sum;
}

/* A bound has to hold in spite of the sample's error. The error of a part of the waiting falls with
 * the root of its share, since the part has fewer of the samples. */
static void take_error_off(kp_late_work *cause, double total_wait, double total_error) {
  double error = total_error * sqrt(cause->wait_ns / fmax(total_wait, cause->wait_ns));
  double kept = fmax(1 - error / cause->wait_ns, 0);
  cause->error_ns = (1 - kept) * cause->wait_ns;
  cause->wait_ns *= kept;
  cause->passed_on_ns *= kept;
  cause->in_turn_ns *= kept;
}

static double mean_of_total(const kp_profile *profile, kp_metric total) {
  return (double)kp_get(profile, total, 0) / profile->head.ranks;
}

bool kp_find_late_work(const kp_profile *profile, const kp_sampled_time *sampled,
                       const kp_symbols *symbols, double least_ns, kp_late_works *found) {
  kp_wait_tables tables = kp_wait_tables_of(&profile->schema);
  uint32_t nodes = kp_row_count(profile, KP_TABLE_NODES);
  *found = (kp_late_works){.is_measured = is_measured(profile, &tables)};
  if (!found->is_measured) {
    return true;
  }
  found->items = calloc(nodes, sizeof *found->items);
  if (!found->items) {
    return false;
  }
  bool failed = false;
  add_totals(profile, &tables, found);
  add_rows(profile, &tables, found->items);
  double unsplit =
      kp_efficiency_of(profile).is_bound ? mean_of_total(profile, tables.total_unsplit) : 0;
  for (uint32_t node = 0; node < nodes; node++) {
    kp_late_work cause = found->items[node];
    if (cause.wait_ns > 0) {
      cause.rank_share /= cause.wait_ns;
      cause.is_bound = unsplit > GROWTH_THAT_MATTERS * cause.wait_ns;
    }
    if (cause.is_bound) {
      take_error_off(&cause, mean_of_total(profile, tables.total_wait),
                     mean_of_total(profile, tables.total_error));
    }
    if (cause.wait_ns > 0 && cause.wait_ns >= least_ns) {
      cause.above_mean_ns = above_mean(profile, &cause);
      /* Only the totals of all ranks can show that a rank that is mostly late has no more work. */
      if (!has_all_ranks(profile) && cause.rank_share >= KP_MOSTLY_ONE_RANK) {
        cause.in_turn_ns = 0;
      }
      cause.rank = late_rank_is_fixed(profile, &cause) ? cause.rank : KP_NONE;
      if (kp_is_host_code(profile, &cause)) {
        kp_host_delay delay = {cause.node, cause.rank, kp_estimated_wait(&cause)};
        cause.function = kp_late_function(profile, sampled, symbols, &delay, &failed);
      }
      found->items[found->count++] = cause;
    }
  }
  if (failed) {
    free(found->items);
    found->items = NULL;
    return false;
  }
  qsort_r(found->items, found->count, sizeof *found->items, costliest_first, (void *)profile);
  return true;
}
