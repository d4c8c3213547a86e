#include "kpreport/query/compare/sample.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/ranking.h"
#include "analysis/run_facts.h"
#include "analysis/status.h"
#include "formats/base/hash.h"
#include "formats/model/cell.h"
#include "formats/model/tree.h"

static const kp_metric sources[KP_MEASURE_COUNT] = {KP_NODE_TIME,   KP_NODE_GPU,   KP_NODE_CALLS,
                                                    KP_NODE_ALLOCS, KP_NODE_BYTES, KP_SPACE_PEAK};

/* KP_METRIC_COUNT where the table of labels has no such figure. */
static const kp_metric flat_sources[KP_MEASURE_COUNT] = {
    KP_LABEL_TIME, KP_LABEL_GPU, KP_LABEL_CALLS, KP_METRIC_COUNT, KP_LABEL_BYTES, KP_SPACE_PEAK};

static kp_metric source_of(const kp_atlas *atlas, kp_measure measure) {
  return (atlas->flat ? flat_sources : sources)[measure];
}

void kp_figures_add(kp_figures *into, const kp_figures *from) {
  if (!(from->parts[KP_PART_MAX] <= into->parts[KP_PART_MAX])) {
    into->max_rank = from->max_rank;
    into->min_rank = from->min_rank;
  }
  for (kp_part part = 0; part < KP_PART_COUNT; part++) {
    into->parts[part] += from->parts[part];
  }
}

typedef struct {
  kp_sample *sample;
  kp_atlas *atlas;
  const kp_profile *profile;
  uint32_t *labels; /* the atlas's string, plus one, by the profile's */
  uint32_t *nodes;  /* the atlas's node by the profile's */
} taker;

static const char *keep_text(kp_atlas *atlas, const char *text) {
  uint32_t id = kp_intern_text(atlas->paths, text);
  return id == KP_NONE ? "" : kp_text(atlas->paths, id);
}

static uint32_t renamed_label(taker *t, uint32_t label) {
  if (!t->labels[label]) {
    char *text = kp_rules_rename(t->atlas->rules, kp_text(t->profile, label),
                                 t->atlas->matched + t->atlas->rules->path_count);
    t->labels[label] = text ? kp_intern_text(t->atlas->paths, text) + 1 : 0;
    free(text);
  }
  return t->labels[label] - 1;
}

static void add_figures(taker *t, kp_measure measure, uint32_t node, kp_metric source,
                        uint32_t source_row) {
  kp_sample *sample = t->sample;
  uint32_t *slot = &t->atlas->slots[node];
  if (!*slot) {
    sample->nodes[sample->count] = node;
    *slot = ++sample->count;
  }
  if (!sample->figures[measure]) {
    return;
  }
  kp_stat stat = kp_get_stat(t->profile, source, source_row);
  if (stat.sum == 0 && stat.max == 0 && !(stat.unknown & KP_UNKNOWN_MEAN)) {
    return;
  }
  uint32_t ranks = t->profile->head.ranks;
  kp_figures figures = {{kp_stat_max(&stat), kp_stat_mean(&stat, ranks), kp_stat_min(&stat),
                         kp_stat_stddev(&stat, ranks), 0},
                        stat.unknown & KP_UNKNOWN_MAX_RANK ? KP_NONE : stat.max_rank,
                        stat.unknown & KP_UNKNOWN_MIN_RANK ? KP_NONE : stat.min_rank};
  kp_figures_add(&sample->figures[measure][*slot - 1], &figures);
  /* Of the maximum, which a JSON report keeps exactly. */
  sample->fingerprint +=
      kp_hash_mix((uint64_t)node << 8 | measure, stat.max ? stat.max : (uint64_t)stat.sum);
  sample->known[measure] = true;
}

/* Returns the atlas's node, or KP_NONE when out of memory. */
static uint32_t take_row(taker *t, kp_key key, uint32_t row) {
  key.label = renamed_label(t, key.label);
  uint32_t node = key.label == KP_NONE ? KP_NONE : kp_row_add(t->atlas->paths, KP_TABLE_NODES, key);
  for (kp_measure measure = 0; node != KP_NONE && measure < KP_MEASURE_PEAK; measure++) {
    add_figures(t, measure, node, source_of(t->atlas, measure), row);
  }
  t->sample->mpi_timed |= key.tag == KP_KIND_MPI;
  return node;
}

static bool take_labels(taker *t) {
  kp_ranking ranking = kp_rank_labels(t->profile);
  bool ok = ranking.rows;
  for (uint32_t i = 0; ok && i < ranking.count; i++) {
    ok = take_row(t, kp_row_key(t->profile, KP_TABLE_LABELS, ranking.rows[i]), ranking.rows[i]) !=
         KP_NONE;
  }
  free(ranking.rows);
  return ok;
}

static void take_root(taker *t) {
  for (kp_measure measure = 0; measure <= KP_MEASURE_ALLOCS; measure++) {
    if (measure != KP_MEASURE_CALLS) {
      add_figures(t, measure, KP_ROOT, sources[measure], KP_ROOT);
    }
  }
}

/* In the order of reports, so that the result does not depend on the order of the input's rows. */
static bool take_nodes(taker *t) {
  kp_tree tree;
  if (!kp_tree_build(&tree, t->profile)) {
    return false;
  }
  bool ok = true;
  for (uint32_t at = 1; ok && at < tree.count; at++) {
    uint32_t row = tree.order[at];
    kp_key key = kp_row_key(t->profile, KP_TABLE_NODES, row);
    key.node = t->nodes[key.node];
    t->nodes[row] = take_row(t, key, row);
    ok = t->nodes[row] != KP_NONE;
  }
  kp_tree_free(&tree);
  return ok;
}

static bool take_spaces(taker *t) {
  kp_profile *paths = t->atlas->paths;
  for (uint32_t row = 0; row < kp_row_count(t->profile, KP_TABLE_SPACES); row++) {
    const char *name = kp_text(t->profile, kp_row_key(t->profile, KP_TABLE_SPACES, row).tag);
    uint32_t node = kp_row_add(paths, KP_TABLE_NODES,
                               (kp_key){KP_ROOT, kp_intern_text(paths, name), KP_KIND_SPACE});
    if (node == KP_NONE) {
      return false;
    }
    add_figures(t, KP_MEASURE_PEAK, node, KP_SPACE_PEAK, row);
  }
  return true;
}

static int by_key(const void *a, const void *b) {
  return strcmp(((const kp_meta *)a)->key, ((const kp_meta *)b)->key);
}

static const char *lowest_host(const kp_profile *profile) {
  uint32_t row = kp_rank_row(profile, profile->head.first_rank);
  return row == KP_NONE ? "" : kp_row_label(profile, KP_TABLE_RANKS, row);
}

static bool take_identity(kp_sample *sample, kp_atlas *atlas, const kp_profile *profile) {
  const kp_head *head = &profile->head;

  sample->id = keep_text(atlas, head->run_id);
  sample->program = keep_text(atlas, kp_get_text(profile, KP_RUN_PROGRAM, 0));
  sample->filter = keep_text(atlas, kp_get_text(profile, KP_RUN_FILTER, 0));
  sample->started = head->started;
  sample->fingerprint =
      kp_hash_bytes(head->run_id, strlen(head->run_id), head->started / 1000000000);
  sample->ranks = head->run_ranks;
  sample->ranks_present = head->ranks;
  sample->timing = (kp_timing)kp_get(profile, KP_RUN_TIMING, 0);
  sample->complete = kp_run_is_complete(profile);
  sample->mpi_timed = kp_run_has_flag(profile, KP_RUN_MPI_TIMED);
  sample->host = keep_text(atlas, lowest_host(profile));
  atlas->saw_flat |= kp_run_has_warning(profile, KP_FLAT_CODE);
  sample->meta_count = kp_row_count(profile, KP_TABLE_META);
  sample->meta = calloc(sample->meta_count + 1, sizeof *sample->meta);
  if (!sample->meta) {
    return false;
  }
  for (uint32_t row = 0; row < sample->meta_count; row++) {
    sample->meta[row] = (kp_meta){keep_text(atlas, kp_row_label(profile, KP_TABLE_META, row)),
                                  keep_text(atlas, kp_get_text(profile, KP_META_VALUE, row))};
  }
  qsort(sample->meta, sample->meta_count, sizeof *sample->meta, by_key);
  for (uint32_t row = 0; row < sample->meta_count; row++) {
    const char *value = sample->meta[row].value;
    sample->fingerprint = kp_hash_bytes(value, strlen(value), sample->fingerprint);
  }
  return true;
}

static bool make_room(kp_sample *sample, kp_atlas *atlas, const kp_profile *profile) {
  uint32_t rows = 1 + kp_row_count(profile, atlas->flat ? KP_TABLE_LABELS : KP_TABLE_NODES) +
                  kp_row_count(profile, KP_TABLE_SPACES);
  if (atlas->slot_count < kp_atlas_count(atlas) + rows) {
    free(atlas->slots);
    atlas->slot_count = 2 * (kp_atlas_count(atlas) + rows);
    atlas->slots = calloc(atlas->slot_count, sizeof *atlas->slots);
  }
  sample->nodes = calloc(rows, sizeof *sample->nodes);
  bool ok = atlas->slots && sample->nodes;
  for (kp_measure measure = 0; ok && measure < KP_MEASURE_COUNT; measure++) {
    kp_metric source = source_of(atlas, measure);
    bool known = source != KP_METRIC_COUNT && !profile->unknown[source];
    /* No GPU time is a zero only where a device timer ran. */
    sample->known[measure] =
        known && (measure != KP_MEASURE_GPU || sample->timing == KP_TIMING_DEVICE);
    if (known && profile->columns[source]) {
      sample->figures[measure] = calloc(rows, sizeof(kp_figures));
      ok = sample->figures[measure];
    }
  }
  return ok;
}

bool kp_sample_take(kp_sample *sample, kp_atlas *atlas, const kp_profile *profile,
                    const char *source) {
  *sample = (kp_sample){.source = keep_text(atlas, source)};
  taker t = {sample, atlas, profile, calloc(profile->strings.count, sizeof *t.labels),
             calloc(kp_row_count(profile, KP_TABLE_NODES), sizeof *t.nodes)};
  bool ok = t.labels && t.nodes && take_identity(sample, atlas, profile) &&
            make_room(sample, atlas, profile);
  if (ok) {
    take_root(&t);
  }
  ok = ok && (atlas->flat ? take_labels(&t) : take_nodes(&t)) && take_spaces(&t);
  for (uint32_t row = 0; row < sample->count; row++) {
    atlas->slots[sample->nodes[row]] = 0;
  }
  free(t.labels);
  free(t.nodes);
  return ok && !atlas->paths->failed;
}

void kp_sample_drop_figures(kp_sample *sample) {
  for (kp_measure measure = 0; measure < KP_MEASURE_COUNT; measure++) {
    free(sample->figures[measure]);
    sample->figures[measure] = NULL;
  }
  free(sample->nodes);
  sample->nodes = NULL;
  sample->count = 0;
}

void kp_sample_free(kp_sample *sample) {
  kp_sample_drop_figures(sample);
  free(sample->meta);
  sample->meta = NULL;
}

const char *kp_sample_meta(const kp_sample *sample, const char *key) {
  const kp_meta *found =
      bsearch(&(kp_meta){key, NULL}, sample->meta, sample->meta_count, sizeof *found, by_key);
  return found ? found->value : NULL;
}
