#include "kpreport/query/views/callers.h"

#include <pthread.h>
#include <stdlib.h>

#include "kpreport/base/messages.h"

enum { HOST, DEVICE, CLOCKS };

typedef struct {
  const kp_outline *outline;
  const kp_profile *merged;
  kp_conversion *convert;
  uint32_t *places; /* by node of the merged profile: its place among the sources, plus one */
  uint32_t *rows;   /* those that lack their spread */
  uint32_t row_count;
  kp_stat (*stats)[CLOCKS];
  uint32_t ranks_seen;
  pthread_mutex_t lock;
} second_pass;

typedef kp_u128 sums[CLOCKS];

static uint32_t merged_child(const kp_profile *merged, uint32_t parent, const char *label,
                             kp_kind kind) {
  return kp_row_find(merged, KP_TABLE_NODES, (kp_key){parent, kp_text_find(merged, label), kind});
}

/* Entry i is the rank's time in the sources before i, so any run of them is a difference. */
static sums *running_sums(const second_pass *pass, const kp_profile *rank) {
  uint32_t count = kp_row_count(rank, KP_TABLE_NODES);
  uint32_t *nodes = calloc(count, sizeof *nodes);
  sums *running = nodes ? calloc(pass->outline->source_count + 1, sizeof *running) : NULL;
  for (uint32_t node = 0; running && node < count; node++) {
    if (node != KP_ROOT) {
      uint32_t parent = nodes[kp_node_parent(rank, node)];
      kp_kind kind = kp_node_kind(rank, node);
      nodes[node] = merged_child(pass->merged, parent, kp_node_label(rank, node), kind);
      if (nodes[node] == KP_NONE) {
        nodes[node] = merged_child(pass->merged, parent, KP_OTHER_LABEL, kind);
      }
    }
    uint32_t place = nodes[node] == KP_NONE ? 0 : pass->places[nodes[node]];
    running[place][HOST] += kp_get_stat(rank, KP_NODE_SELF, node).sum;
    running[place][DEVICE] += kp_get_stat(rank, KP_NODE_GPU_SELF, node).sum;
  }
  for (uint32_t i = 0; running && i < pass->outline->source_count; i++) {
    running[i + 1][HOST] += running[i][HOST];
    running[i + 1][DEVICE] += running[i][DEVICE];
  }
  free(nodes);
  return running;
}

static void add_rank(second_pass *pass, sums *running, uint32_t rank) {
  pthread_mutex_lock(&pass->lock);
  for (uint32_t i = 0; i < pass->row_count; i++) {
    const kp_outline_row *row = &pass->outline->rows[pass->rows[i]];
    for (int clock = 0; clock < CLOCKS; clock++) {
      kp_u128 value =
          running[row->first_source + row->source_count][clock] - running[row->first_source][clock];
      kp_stat stat = kp_stat_of((uint64_t)value, rank);
      if (pass->ranks_seen == 0) {
        pass->stats[i][clock] = stat;
      } else {
        kp_stat_merge(&pass->stats[i][clock], &stat);
      }
    }
  }
  pass->ranks_seen++;
  pthread_mutex_unlock(&pass->lock);
}

static kp_profile *measure_rank(kp_profile *rank, void *context) {
  second_pass *pass = context;
  if (rank->head.merged) {
    return rank;
  }
  kp_profile *converted = pass->convert ? pass->convert(rank) : NULL;
  sums *running =
      converted || !pass->convert ? running_sums(pass, converted ? converted : rank) : NULL;
  /* Nothing of the rank is needed any more, so the loader gets little to merge. */
  kp_profile *nothing = running ? kp_profile_new(&rank->head) : NULL;
  if (running) {
    add_rank(pass, running, rank->head.first_rank);
  }
  free(running);
  kp_profile_free(converted);
  kp_profile_free(rank);
  return nothing;
}

/* A running job may have replaced its files since the first pass; then the sums differ. */
static void adopt(kp_stat *held, const kp_stat *measured) {
  if (held->unknown == KP_UNKNOWN_SPREAD && held->sum == measured->sum) {
    *held = *measured;
  }
}

static bool measure(second_pass *pass, kp_outline *outline, const kp_selection *selection) {
  for (uint32_t i = 0; i < outline->source_count; i++) {
    pass->places[outline->sources[i]] = i + 1;
  }
  kp_profile *loaded = kp_selection_load_with(selection, (kp_load_step){measure_rank, pass, true});
  bool ok = loaded != NULL;
  kp_profile_free(loaded);
  for (uint32_t i = 0; pass->ranks_seen == pass->merged->head.ranks && i < pass->row_count; i++) {
    adopt(&outline->rows[pass->rows[i]].time, &pass->stats[i][HOST]);
    adopt(&outline->rows[pass->rows[i]].gpu, &pass->stats[i][DEVICE]);
  }
  kp_outline_prune(outline);
  return ok;
}

static bool out_of_memory(void) {
  kp_complain("out of memory");
  return false;
}

bool kp_find_callers(kp_outline *outline, const kp_selection *selection, const kp_profile *profile,
                     kp_conversion *convert, kp_limits limits) {
  if (!kp_outline_bottom_up(outline, profile, limits)) {
    return out_of_memory();
  }
  second_pass pass = {.outline = outline,
                      .merged = profile,
                      .convert = convert,
                      .rows = calloc(outline->count, sizeof *pass.rows),
                      .lock = PTHREAD_MUTEX_INITIALIZER};
  for (uint32_t row = KP_OUTLINE_ROOTS; pass.rows && row < outline->count; row++) {
    pass.rows[pass.row_count] = row;
    pass.row_count += (outline->rows[row].time.unknown | outline->rows[row].gpu.unknown) != 0;
  }
  bool ok = pass.rows || out_of_memory();
  if (ok && pass.row_count > 0 && (selection->options.ranks || kp_run_has_ranks(selection->run))) {
    pass.places = calloc(kp_row_count(profile, KP_TABLE_NODES), sizeof *pass.places);
    pass.stats = calloc(pass.row_count, sizeof *pass.stats);
    ok = pass.places && pass.stats ? measure(&pass, outline, selection) : out_of_memory();
  }
  free(pass.rows);
  free(pass.places);
  free(pass.stats);
  return ok;
}
