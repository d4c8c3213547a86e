#include "kpreport/query/page/heat.h"

#include <stdlib.h>

#include "analysis/run_facts.h"
#include "formats/model/cost.h"
#include "kpreport/base/memory.h"
#include "kpreport/base/messages.h"
#include "kpreport/base/node_match.h"

/* With more ranks than this allows, the map has fewer rows. */
enum { MAX_CELLS = 400000, MIN_ROWS = 4 };

/* A node that is this many times cheaper than the costliest would show only noise. */
enum { NOISE_RATIO = 200 };

static bool costs_more(const kp_profile *profile, const kp_heat_row *a, const kp_heat_row *b) {
  return a->stat.max != b->stat.max ? a->stat.max > b->stat.max
                                    : kp_compare_paths(profile, a->node, b->node) < 0;
}

static void offer(kp_heat *heat, uint32_t node, kp_metric metric) {
  kp_heat_row row = {node, metric, kp_get_stat(heat->profile, metric, node), NULL};
  uint32_t at = heat->row_count;
  for (; at > 0 && costs_more(heat->profile, &row, &heat->rows[at - 1]); at--) {
    heat->rows[at] = heat->rows[at - 1];
  }
  heat->rows[at] = row;
  if (row.stat.max > 0 && heat->row_count < KP_HEAT_MAX_ROWS) {
    heat->row_count++;
  }
}

static void choose_rows(kp_heat *heat, const kp_profile *profile) {
  *heat = (kp_heat){.profile = profile,
                    .ranks = kp_allocated(kp_ranks_in_order(profile)),
                    .rank_count = kp_row_count(profile, KP_TABLE_RANKS)};
  for (uint32_t i = 0; i < heat->rank_count; i++) {
    heat->ranks[i] = kp_row_key(profile, KP_TABLE_RANKS, heat->ranks[i]).tag;
  }
  for (uint32_t node = 1; heat->rank_count > 1 && node < kp_row_count(profile, KP_TABLE_NODES);
       node++) {
    offer(heat, node, KP_NODE_SELF);
    offer(heat, node, KP_NODE_GPU_SELF);
  }
  for (uint32_t i = 0; i < heat->row_count; i++) {
    bool fits = i < MIN_ROWS || i < MAX_CELLS / heat->rank_count;
    if (fits && heat->rows[i].stat.max >= heat->rows[0].stat.max / NOISE_RATIO) {
      heat->rows[i].values = kp_xcalloc(heat->rank_count, sizeof(uint64_t));
    } else {
      heat->row_count = i;
    }
  }
}

static int by_number(const void *a, const void *b) {
  return (int)*(const uint32_t *)a - (int)*(const uint32_t *)b;
}

/* It runs on several threads at once. */
static void add_rank(const kp_profile *rank, void *context) {
  kp_heat *heat = context;
  const uint32_t *found =
      bsearch(&rank->head.first_rank, heat->ranks, heat->rank_count, sizeof *found, by_number);
  for (kp_heat_row *row = heat->rows; found && row < heat->rows + heat->row_count; row++) {
    uint32_t node = kp_match_node(heat->profile, row->node, rank);
    row->values[found - heat->ranks] =
        node == KP_NONE ? 0 : kp_get_stat(rank, row->metric, node).max;
  }
}

/* A row does not add up where a running job has replaced its files since the first pass, or where
 * the merge has put several of a rank's paths into one [other]. */
static void drop_rows_that_do_not_add_up(kp_heat *heat) {
  uint32_t chosen = heat->row_count;
  heat->row_count = 0;
  for (kp_heat_row *row = heat->rows; row < heat->rows + chosen; row++) {
    kp_u128 sum = 0;
    for (uint32_t rank = 0; rank < heat->rank_count; rank++) {
      sum += row->values[rank];
    }
    if (sum == row->stat.sum) {
      heat->rows[heat->row_count++] = *row;
    } else {
      free(row->values);
    }
  }
  if (heat->row_count < chosen) {
    kp_warn("the heat map leaves out %u nodes whose times on each rank could not be read again",
            chosen - heat->row_count);
  }
}

bool kp_heat_read(kp_heat *heat, const kp_selection *selection, const kp_profile *profile) {
  choose_rows(heat, profile);
  if (heat->row_count > 0 && !kp_selection_revisit(selection, add_rank, heat)) {
    return false;
  }
  drop_rows_that_do_not_add_up(heat);
  return true;
}

void kp_heat_free(kp_heat *heat) {
  for (uint32_t i = 0; i < heat->row_count; i++) {
    free(heat->rows[i].values);
  }
  free(heat->ranks);
}
