#include "kpreport/html/heat.h"

#include <stdlib.h>

#include "formats/cost.h"
#include "kpreport/html/match.h"

/* With more ranks than this allows, the map has fewer rows. */
enum { MAX_CELLS = 400000, MIN_ROWS = 4 };

/* A node that is this many times cheaper than the costliest would show only noise. */
enum { NOISE_RATIO = 200 };

typedef struct {
  kp_heat *heat;
  const kp_profile *profile;
  uint32_t ranks_read;
} reading;

static bool costs_more(const kp_profile *profile, const kp_heat_row *a, const kp_heat_row *b) {
  return a->stat.max != b->stat.max ? a->stat.max > b->stat.max
                                    : kp_compare_paths(profile, a->node, b->node) < 0;
}

static void offer(kp_heat *heat, const kp_profile *profile, uint32_t limit, kp_heat_row row) {
  uint32_t at = heat->row_count;
  for (; at > 0 && costs_more(profile, &row, &heat->rows[at - 1]); at--) {
    if (at < limit) {
      heat->rows[at] = heat->rows[at - 1];
    }
  }
  if (at < limit) {
    heat->rows[at] = row;
    heat->row_count += heat->row_count < limit;
  }
}

static void choose_rows(kp_heat *heat, const kp_profile *profile) {
  static const kp_metric metrics[] = {KP_NODE_SELF, KP_NODE_GPU_SELF};
  uint32_t limit = MAX_CELLS / heat->rank_count;
  limit = limit < MIN_ROWS ? MIN_ROWS : limit > KP_HEAT_MAX_ROWS ? KP_HEAT_MAX_ROWS : limit;
  for (uint32_t node = 1; node < kp_row_count(profile, KP_TABLE_NODES); node++) {
    for (size_t i = 0; i < sizeof metrics / sizeof *metrics; i++) {
      kp_heat_row row = {node, metrics[i], kp_get_stat(profile, metrics[i], node)};
      if (row.stat.max > 0) {
        offer(heat, profile, limit, row);
      }
    }
  }
  while (heat->row_count > 0 &&
         heat->rows[heat->row_count - 1].stat.max < heat->rows[0].stat.max / NOISE_RATIO) {
    heat->row_count--;
  }
}

static bool read_rank(const kp_rank_visit *rank, void *context, kp_error *error) {
  (void)error;
  reading *state = context;
  kp_heat *heat = state->heat;
  uint32_t column = state->ranks_read++;
  for (uint32_t i = 0; column < heat->rank_count && i < heat->row_count; i++) {
    uint32_t node = kp_match_node(state->profile, heat->rows[i].node, rank->profile);
    heat->values[(size_t)i * heat->rank_count + column] =
        node == KP_NONE ? 0 : kp_get_stat(rank->profile, heat->rows[i].metric, node).max;
  }
  return true;
}

bool kp_heat_load(kp_heat *heat, const kp_selection *selection, const kp_profile *profile,
                  kp_error *error) {
  *heat = (kp_heat){.rank_count = profile->head.ranks};
  if (heat->rank_count < 2 || !kp_run_has_ranks(selection->run)) {
    return true;
  }
  choose_rows(heat, profile);
  if (heat->row_count == 0) {
    return true;
  }
  heat->values = calloc((size_t)heat->row_count * heat->rank_count, sizeof *heat->values);
  if (!heat->values) {
    return KP_FAIL(error, "out of memory");
  }
  kp_load_options options = selection->options;
  options.quiet = true;
  reading state = {heat, profile, 0};
  return kp_run_each_rank(selection->run, &options, read_rank, &state, error) &&
         (state.ranks_read == heat->rank_count ||
          KP_FAIL(error, "%s: its files changed while they were read",
                  kp_run_name(selection->run)));
}

void kp_heat_free(kp_heat *heat) {
  free(heat->values);
  *heat = (kp_heat){0};
}
