#include "analysis/waits/late_work.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/figures.h"
#include "formats/model/cost.h"
#include "formats/model/wait_tables.h"

static kp_stat own_time(const kp_profile *profile, const kp_late_work *cause) {
  return kp_get_stat(profile, kp_is_host_code(profile, cause) ? KP_NODE_SELF : KP_NODE_TIME,
                     cause->node);
}

/* Several ranks can be late in every step, so the totals decide too. */
static bool late_rank_is_fixed(const kp_profile *profile, const kp_late_work *cause) {
  kp_stat time = own_time(profile, cause);
  double above_mean = kp_stat_max(&time) - kp_stat_mean(&time, profile->head.ranks);
  return cause->rank_share >= KP_MOSTLY_ONE_RANK ||
         above_mean >= KP_MOSTLY_ONE_RANK * cause->wait_ns;
}

typedef struct {
  const kp_site *site;
  double time;
  double excess; /* on the late rank, beyond the mean */
} function_time;

static int by_function(const void *left, const void *right) {
  const function_time *a = left;
  const function_time *b = right;
  return strcmp(a->site->function, b->site->function);
}

/* Fills `list` with each function of the cause's node, and returns how many they are. The site is
 * that of the function's longest stretch. */
static uint32_t list_functions(const kp_profile *profile, const kp_sampled_time *sampled,
                               const kp_late_work *cause, function_time *list) {
  uint32_t count = 0;
  for (const kp_stretch *at = sampled->items; at < sampled->items + sampled->count; at++) {
    const kp_site *site = kp_charged_site(&at->stack);
    uint32_t owner = kp_row_key(profile, sampled->tables.samples, at->row).tag;
    if (at->node == cause->node && site) {
      double time = at->cpu + at->core_wait + at->blocked;
      double excess = owner == cause->rank ? (profile->head.ranks - 1) * time : -time;
      list[count++] = (function_time){site, time, owner == KP_NONE ? 0 : excess};
    }
  }
  qsort(list, count, sizeof *list, by_function);
  uint32_t functions = 0;
  for (uint32_t first = 0, end = 0; first < count; first = end) {
    function_time sum = {0};
    double longest = -1;
    for (; end < count && by_function(&list[end], &list[first]) == 0; end++) {
      sum.time += list[end].time;
      sum.excess += list[end].excess;
      if (list[end].time > longest) {
        longest = list[end].time;
        sum.site = list[end].site;
      }
    }
    list[functions++] = sum;
  }
  return functions;
}

/* A function is named if the late rank spends most of the delay in it, or if the rest of the node
 * is too short to hold the delay. */
static const kp_site *late_function(const kp_profile *profile, const kp_sampled_time *sampled,
                                    const kp_late_work *cause, function_time *list) {
  function_time longest = {0};
  function_time most_uneven = {0};
  for (uint32_t i = list_functions(profile, sampled, cause, list); i-- > 0;) {
    longest = list[i].time > longest.time ? list[i] : longest;
    most_uneven = list[i].excess > most_uneven.excess ? list[i] : most_uneven;
  }
  if (most_uneven.excess >= cause->wait_ns / 2) {
    return most_uneven.site;
  }
  double self =
      kp_get_mean(profile, KP_NODE_SELF, cause->node) - kp_mpi_setup_ns(profile, cause->node);
  double least_delay = cause->wait_ns / fmax(profile->head.ranks - 1, 1);
  return self - longest.time < least_delay / 2 ? longest.site : NULL;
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
    cause->late_ranks++;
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
      found->unsplit_ns += kp_get_mean(profile, tables->unsplit, node);
    }
  }
}

bool kp_find_late_work(const kp_profile *profile, const kp_sampled_time *sampled, double least_ns,
                       kp_late_works *found) {
  kp_wait_tables tables = kp_wait_tables_of(&profile->schema);
  uint32_t nodes = kp_row_count(profile, KP_TABLE_NODES);
  *found = (kp_late_works){.is_measured = tables.wait != KP_NO_METRIC &&
                                          kp_row_count(profile, tables.times) > 0};
  if (!found->is_measured) {
    return true;
  }
  found->items = calloc(nodes, sizeof *found->items);
  function_time *functions = calloc(sampled->count + 1, sizeof *functions);
  if (!found->items || !functions) {
    free(found->items);
    free(functions);
    found->items = NULL;
    return false;
  }
  add_totals(profile, &tables, found);
  add_rows(profile, &tables, found->items);
  for (uint32_t node = 0; node < nodes; node++) {
    kp_late_work cause = found->items[node];
    if (cause.wait_ns > 0 && cause.wait_ns >= least_ns) {
      cause.rank_share /= cause.wait_ns;
      cause.rank = late_rank_is_fixed(profile, &cause) ? cause.rank : KP_NONE;
      if (kp_is_host_code(profile, &cause)) {
        cause.function = late_function(profile, sampled, &cause, functions);
      }
      found->items[found->count++] = cause;
    }
  }
  free(functions);
  qsort_r(found->items, found->count, sizeof *found->items, costliest_first, (void *)profile);
  return true;
}
