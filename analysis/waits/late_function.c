#include "analysis/waits/late_function.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/figures.h"
#include "formats/model/wait_tables.h"

/* Fewer samples of late ranks than this could have hit any function by chance. */
enum { FEWEST_SAMPLES = 5 };

typedef struct {
  const kp_site *site;
  double time;
  double excess; /* on late ranks, beyond the others */
} function_time;

static int by_function(const void *left, const void *right) {
  const function_time *a = left;
  const function_time *b = right;
  return strcmp(a->site->function, b->site->function);
}

typedef struct {
  function_time longest;
  function_time most_uneven;
  double excess; /* of all functions together */
} leaders;

/* Sums the parts by function. A function's site is that of its longest part. */
static leaders find_leaders(function_time *parts, uint32_t count) {
  leaders found = {0};
  qsort(parts, count, sizeof *parts, by_function);
  for (uint32_t first = 0, end = 0; first < count; first = end) {
    function_time sum = {0};
    double longest = -1;
    for (; end < count && by_function(&parts[end], &parts[first]) == 0; end++) {
      sum.time += parts[end].time;
      sum.excess += parts[end].excess;
      if (parts[end].time > longest) {
        longest = parts[end].time;
        sum.site = parts[end].site;
      }
    }
    found.longest = sum.time > found.longest.time ? sum : found.longest;
    found.most_uneven = sum.excess > found.most_uneven.excess ? sum : found.most_uneven;
    found.excess += fmax(sum.excess, 0);
  }
  return found;
}

/* From all samples of the node. They show the excess of a rank that is late throughout. */
static leaders in_totals(const kp_profile *profile, const kp_sampled_time *sampled,
                         const kp_host_delay *cause, function_time *parts) {
  uint32_t count = 0;
  for (uint32_t i = 0; i < sampled->count; i++) {
    const kp_stretch *stretch = &sampled->items[i];
    const kp_site *site = kp_charged_site(&stretch->stack);
    uint32_t owner = kp_row_key(profile, sampled->tables.samples, stretch->row).tag;
    if (stretch->node == cause->node && site) {
      double time = stretch->cpu + stretch->core_wait + stretch->blocked;
      double excess = owner == cause->rank ? (profile->head.ranks - 1) * time : -time;
      parts[count++] = (function_time){site, time, owner == KP_NONE ? 0 : excess};
    }
  }
  return find_leaders(parts, count);
}

/* From the samples before meetings. They show the excess of whichever rank was late. */
static leaders in_meetings(const kp_profile *profile, const kp_wait_tables *tables,
                           const kp_symbols *symbols, const kp_host_delay *cause,
                           function_time *parts) {
  uint32_t count = 0;
  for (uint32_t row = 0; row < kp_row_count(profile, tables->late_stacks); row++) {
    if (kp_row_key(profile, tables->late_stacks, row).node != cause->node) {
      continue;
    }
    kp_stack stack = kp_stack_of(symbols, kp_row_label(profile, tables->late_stacks, row));
    if (kp_charged_site(&stack)) {
      parts[count++] =
          (function_time){kp_charged_site(&stack), kp_get_figure(profile, tables->stack_seen, row),
                          kp_get_figure(profile, tables->stack_late, row) -
                              kp_get_figure(profile, tables->stack_usual, row)};
    }
  }
  return find_leaders(parts, count);
}

const kp_site *kp_late_function(const kp_profile *profile, const kp_sampled_time *sampled,
                                const kp_symbols *symbols, const kp_host_delay *cause,
                                bool *failed) {
  kp_wait_tables tables = kp_wait_tables_of(&profile->schema);
  function_time *parts =
      calloc(sampled->count + kp_row_count(profile, tables.late_stacks) + 1, sizeof *parts);
  if (!parts) {
    *failed = true;
    return NULL;
  }
  leaders totals = in_totals(profile, sampled, cause, parts);
  leaders meetings = in_meetings(profile, &tables, symbols, cause, parts);
  free(parts);
  double least_time = FEWEST_SAMPLES * sampled->period_ns;
  if (totals.most_uneven.excess >= cause->wait_ns / 2 &&
      totals.most_uneven.time * profile->head.ranks >= least_time) {
    return totals.most_uneven.site;
  }
  if (meetings.most_uneven.time >= least_time &&
      meetings.most_uneven.excess > meetings.excess / 2) {
    return meetings.most_uneven.site;
  }
  /* It is also the longest function, if the rest of the node is too short to hold the delay. */
  double self =
      kp_get_mean(profile, KP_NODE_SELF, cause->node) - kp_mpi_setup_ns(profile, cause->node);
  double least_delay = cause->wait_ns / fmax(profile->head.ranks - 1, 1);
  bool is_clear = totals.longest.time * profile->head.ranks >= least_time;
  return is_clear && self - totals.longest.time < least_delay / 2 ? totals.longest.site : NULL;
}
