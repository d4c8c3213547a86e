#include "kpreport/query/views/callers.h"

#include <pthread.h>
#include <stdlib.h>

#include "analysis/figures.h"
#include "kpreport/base/memory.h"
#include "kpreport/base/node_match.h"

typedef struct {
  kp_outline_row *row;
  kp_stat time;
  kp_stat gpu;
} row_spread;

typedef struct {
  uint64_t time;
  uint64_t gpu;
} sums;

typedef struct {
  const kp_outline *outline;
  const kp_profile *merged;
  kp_conversion *convert;
  uint32_t *places; /* by node of the merged profile: its place among the sources, plus one */
  row_spread *rows; /* those that lack their spread */
  uint32_t row_count;
  uint32_t ranks_seen;
  pthread_mutex_t lock;
} spread_pass;

/* Entry i is the rank's time in the sources before i, so any run of them is a difference. */
static sums *running_sums(const spread_pass *pass, const kp_profile *rank) {
  uint32_t count = kp_row_count(rank, KP_TABLE_NODES);
  uint32_t *nodes = kp_xcalloc(count, sizeof *nodes);
  sums *running = kp_xcalloc(pass->outline->source_count + 1, sizeof *running);
  for (uint32_t node = 0; node < count; node++) {
    kp_key key = kp_row_key(rank, KP_TABLE_NODES, node);
    if (node != KP_ROOT) {
      nodes[node] =
          kp_match_child(pass->merged, nodes[key.node], kp_text(rank, key.label), key.tag);
    }
    if (nodes[node] == KP_NONE) {
      nodes[node] = kp_match_child(pass->merged, nodes[key.node], KP_OTHER_LABEL, key.tag);
    }
    uint32_t place = nodes[node] == KP_NONE ? 0 : pass->places[nodes[node]];
    running[place].time += kp_get_stat(rank, KP_NODE_SELF, node).max;
    running[place].gpu += kp_get_stat(rank, KP_NODE_GPU_SELF, node).max;
  }
  for (uint32_t i = 0; i < pass->outline->source_count; i++) {
    running[i + 1].time += running[i].time;
    running[i + 1].gpu += running[i].gpu;
  }
  free(nodes);
  return running;
}

/* It runs on several threads at once. */
static void add_rank(const kp_profile *rank, void *context) {
  spread_pass *pass = context;
  kp_profile *converted = pass->convert ? kp_allocated(pass->convert(rank)) : NULL;
  sums *running = running_sums(pass, converted ? converted : rank);
  pthread_mutex_lock(&pass->lock);
  for (row_spread *at = pass->rows; at < pass->rows + pass->row_count; at++) {
    sums before = running[at->row->first_source];
    sums after = running[at->row->first_source + at->row->source_count];
    kp_stat time = kp_stat_of(after.time - before.time, rank->head.first_rank);
    kp_stat gpu = kp_stat_of(after.gpu - before.gpu, rank->head.first_rank);
    kp_stat_merge(&at->time, &time);
    kp_stat_merge(&at->gpu, &gpu);
  }
  pass->ranks_seen++;
  pthread_mutex_unlock(&pass->lock);
  free(running);
  kp_profile_free(converted);
}

/* A running job may have replaced its files since the first pass; then the sums differ. */
static void adopt(kp_stat *held, const kp_stat *measured) {
  if (held->unknown == KP_UNKNOWN_SPREAD && held->sum == measured->sum) {
    *held = *measured;
  }
}

bool kp_find_callers(kp_outline *outline, const kp_selection *selection, const kp_profile *merged,
                     kp_conversion *convert, kp_limits limits) {
  kp_check_memory(kp_outline_bottom_up(outline, merged, limits));
  spread_pass pass = {outline, merged, convert, .lock = PTHREAD_MUTEX_INITIALIZER};
  pass.places = kp_xcalloc(kp_row_count(merged, KP_TABLE_NODES), sizeof *pass.places);
  for (uint32_t i = 0; i < outline->source_count; i++) {
    pass.places[outline->sources[i]] = i + 1;
  }
  for (uint32_t i = KP_OUTLINE_ROOTS; i < outline->count; i++) {
    kp_outline_row *row = &outline->rows[i];
    if (row->time.unknown || row->gpu.unknown) {
      pass.rows = kp_xgrow(pass.rows, pass.row_count, sizeof *pass.rows);
      pass.rows[pass.row_count++] = (row_spread){row, KP_EMPTY_STAT, KP_EMPTY_STAT};
    }
  }
  bool ok = true;
  if (pass.row_count > 0 && selection->by_rank) {
    ok = kp_selection_revisit(selection, add_rank, &pass);
  }
  for (uint32_t i = 0; pass.ranks_seen == merged->head.ranks && i < pass.row_count; i++) {
    adopt(&pass.rows[i].row->time, &pass.rows[i].time);
    adopt(&pass.rows[i].row->gpu, &pass.rows[i].gpu);
  }
  kp_outline_prune(outline);
  free(pass.rows);
  free(pass.places);
  return ok;
}
