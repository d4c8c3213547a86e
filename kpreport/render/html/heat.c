#include "kpreport/render/html/heat.h"

#include <stdlib.h>

#include "analysis/run_facts.h"
#include "formats/model/cost.h"
#include "kpreport/base/messages.h"
#include "kpreport/render/html/match.h"

/* With more ranks than this allows, the map has fewer rows. */
enum { MAX_CELLS = 400000, MIN_ROWS = 4 };

/* A node that is this many times cheaper than the costliest would show only noise. */
enum { NOISE_RATIO = 200 };

typedef struct {
  kp_heat *heat;
  const kp_profile *profile;
  uint32_t *columns; /* by rank: 1 + its column, or 0 */
  uint32_t rank_limit;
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

/* Runs on several threads at once, each of which writes its own rank's column. */
static kp_profile *read_rank(kp_profile *rank, void *context) {
  const reading *state = context;
  kp_heat *heat = state->heat;
  uint32_t number = rank->head.first_rank;
  uint32_t column = number < state->rank_limit ? state->columns[number] : 0;
  for (uint32_t i = 0; column > 0 && i < heat->row_count; i++) {
    uint32_t node = kp_match_node(state->profile, heat->rows[i].node, rank);
    heat->values[(size_t)i * heat->rank_count + column - 1] =
        node == KP_NONE ? 0 : kp_get_stat(rank, heat->rows[i].metric, node).max;
  }
  /* An empty profile spares the loader its merge. */
  kp_profile *nothing = kp_profile_new(&rank->head);
  kp_profile_free(rank);
  return nothing;
}

static bool number_columns(reading *state) {
  const kp_profile *profile = state->profile;
  uint32_t count = state->heat->rank_count;
  uint32_t *rows = kp_ranks_in_order(profile);
  if (rows) {
    state->rank_limit = kp_row_key(profile, KP_TABLE_RANKS, rows[count - 1]).tag + 1;
    state->columns = calloc(state->rank_limit, sizeof *state->columns);
  }
  for (uint32_t i = 0; rows && state->columns && i < count; i++) {
    state->columns[kp_row_key(profile, KP_TABLE_RANKS, rows[i]).tag] = i + 1;
  }
  free(rows);
  return state->columns != NULL;
}

/* A row does not add up where a running job has replaced its files since the first pass, or where
 * the merge has put several of a rank's paths into one [other]. */
static void keep_exact_rows(kp_heat *heat) {
  uint32_t kept = 0;
  for (uint32_t i = 0; i < heat->row_count; i++) {
    const uint64_t *values = heat->values + (size_t)i * heat->rank_count;
    kp_u128 sum = 0;
    for (uint32_t rank = 0; rank < heat->rank_count; rank++) {
      sum += values[rank];
    }
    if (sum == heat->rows[i].stat.sum) {
      memmove(heat->values + (size_t)kept * heat->rank_count, values,
              heat->rank_count * sizeof *values);
      heat->rows[kept++] = heat->rows[i];
    }
  }
  if (kept < heat->row_count) {
    kp_warn("the heat map leaves out %u nodes whose times on each rank could not be read again",
            heat->row_count - kept);
  }
  heat->row_count = kept;
}

bool kp_heat_load(kp_heat *heat, const kp_selection *selection, const kp_profile *profile) {
  *heat = (kp_heat){.rank_count = kp_row_count(profile, KP_TABLE_RANKS)};
  if (heat->rank_count > 1) {
    choose_rows(heat, profile);
  }
  if (heat->row_count == 0) {
    return true;
  }
  reading state = {.heat = heat, .profile = profile};
  heat->values = calloc((size_t)heat->row_count * heat->rank_count, sizeof *heat->values);
  if (!heat->values || !number_columns(&state)) {
    kp_complain("out of memory");
    return false;
  }
  kp_profile *loaded = kp_selection_load_with(selection, (kp_load_step){read_rank, &state, true});
  bool ok = loaded != NULL;
  kp_profile_free(loaded);
  free(state.columns);
  if (ok) {
    keep_exact_rows(heat);
  }
  return ok;
}

void kp_heat_free(kp_heat *heat) {
  free(heat->values);
  *heat = (kp_heat){0};
}
