#include "kpreport/query/compare/aligned_runs.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "formats/model/stall_tables.h"
#include "kpreport/base/memory.h"

static kp_over_ranks *cell(const kp_aligned_runs *aligned, kp_measure measure, uint32_t node,
                           size_t run) {
  kp_over_ranks *column = aligned->comparison->runs[run].figures[measure];
  uint32_t row = aligned->rows[run * aligned->count + node];
  return column && row ? &column[row - 1] : NULL;
}

kp_over_ranks kp_node_figures(const kp_aligned_runs *aligned, kp_measure measure, uint32_t node,
                              size_t run) {
  const kp_over_ranks *figures = cell(aligned, measure, node, run);
  return figures ? *figures : (kp_over_ranks){{0}, KP_NONE, KP_NONE};
}

kp_over_ranks kp_item_figures(const kp_aligned_runs *aligned, kp_measure measure, uint32_t item,
                              size_t run) {
  kp_over_ranks sum = kp_node_figures(aligned, measure, item, run);
  for (uint32_t node = aligned->nodes[item].next; node != KP_NONE;
       node = aligned->nodes[node].next) {
    kp_over_ranks figures = kp_node_figures(aligned, measure, node, run);
    kp_over_ranks_add(&sum, &figures);
  }
  return sum;
}

kp_levels kp_series_levels(const kp_aligned_runs *aligned, double *values) {
  return (kp_levels){kp_median(values, aligned->base_runs),
                     kp_median(values + aligned->base_runs, aligned->runs - aligned->base_runs)};
}

kp_call_times kp_item_call_times(const kp_aligned_runs *aligned, kp_measure measure, uint32_t item,
                                 size_t run) {
  const kp_call_times *column = aligned->comparison->runs[run].call_times[measure];
  kp_call_times sum = {.spread = NAN};
  for (uint32_t node = item; column && node != KP_NONE; node = aligned->nodes[node].next) {
    uint32_t row = aligned->rows[run * aligned->count + node];
    if (row && column[row - 1].highest[KP_FASTEST_CALL].total != 0) {
      kp_call_times_add(&sum, &column[row - 1]);
    }
  }
  return sum;
}

double kp_floored_log(double value, kp_levels levels) {
  double floor = fmax(levels.base, levels.new) / 20;
  return log(fmax(value, floor > 0 ? floor : 1));
}

kp_levels kp_node_levels(const kp_aligned_runs *aligned, kp_measure measure, uint32_t node,
                         kp_part part) {
  for (size_t run = 0; run < aligned->runs; run++) {
    aligned->scratch[run] = kp_node_figures(aligned, measure, node, run).parts[part];
  }
  return kp_series_levels(aligned, aligned->scratch);
}

kp_levels kp_item_levels(const kp_aligned_runs *aligned, kp_measure measure, uint32_t item,
                         kp_part part) {
  for (size_t run = 0; run < aligned->runs; run++) {
    aligned->scratch[run] = kp_item_figures(aligned, measure, item, run).parts[part];
  }
  return kp_series_levels(aligned, aligned->scratch);
}

bool kp_is_costly(const kp_aligned_runs *aligned, kp_levels time) {
  double share = aligned->index->rules->min_share * (1 - 1e-9);
  return (time.base > 0 && time.base >= share * aligned->wall.base) ||
         (time.new > 0 && time.new >= share * aligned->wall.new);
}

/* The leader is a node that gained work, and the next one lost it. */
kp_change kp_change_of(const kp_aligned_runs *aligned, uint32_t node, kp_measure measure,
                       kp_status status, kp_levels levels) {
  const kp_aligned_node *n = &aligned->nodes[node];
  uint32_t other = n->sides == KP_IN_BASE ? n->leader : aligned->nodes[n->leader].next;
  return (kp_change){node,
                     measure,
                     kp_measure_at(aligned->index, measure, node),
                     status,
                     levels,
                     .budget = NAN,
                     .by_rule = aligned->index->limits[measure][node].is_exact,
                     .rank = KP_NONE,
                     .counterpart = other == node ? KP_NONE : other};
}

void kp_report_change(kp_aligned_runs *aligned, kp_change change) {
  kp_comparison *c = aligned->comparison;
  c->changes = kp_xgrow(c->changes, c->change_count, sizeof change);
  c->changes[c->change_count++] = change;
}

void kp_mark_noisy(const kp_aligned_runs *aligned, kp_change *change, const kp_evidence *evidence,
                   double alpha) {
  double threshold = kp_threshold(aligned, change->measure, change->node);
  double effect = fmax(evidence->difference, log1p(fmax(threshold, 0.01)));
  unsigned fewest =
      (unsigned)fmin((double)aligned->base_runs, (double)(aligned->runs - aligned->base_runs));
  unsigned needed = kp_runs_needed(evidence, effect, alpha);
  change->status = KP_NOISY;
  change->runs_needed = needed > fewest + 1 ? needed : fewest + 2;
}

/* Calls whose number, and so whose time, depends on when messages happen to arrive. */
static bool is_poll(const char *label) {
  return kp_mpi_call_is_poll(label) || strncmp(label, "MPI_Waitsome", strlen("MPI_Waitsome")) == 0;
}

static kp_role role_of(const kp_aligned_runs *aligned, uint32_t node, unsigned recorded_kinds) {
  kp_kind kind = kp_node_kind(aligned->paths, node);
  if (aligned->index->ignored[node]) {
    return KP_ROLE_IGNORED;
  }
  if (kind == KP_KIND_SPACE) {
    return KP_ROLE_SPACE;
  }
  if (!(recorded_kinds >> kind & 1)) {
    return KP_ROLE_UNSEEN;
  }
  if (kind == KP_KIND_MPI) {
    return is_poll(kp_node_label(aligned->paths, node)) ? KP_ROLE_POLL : KP_ROLE_WAIT;
  }
  if (kind == KP_KIND_FENCE) {
    kp_kind above = kp_node_kind(aligned->paths, kp_node_parent(aligned->paths, node));
    return kp_kind_is_kokkos(above) ? KP_ROLE_PART : KP_ROLE_WAIT;
  }
  return KP_ROLE_WORK;
}

static void describe_nodes(kp_aligned_runs *aligned) {
  unsigned recorded = 0;
  for (size_t run = 0; run < aligned->base_runs; run++) {
    recorded |= aligned->comparison->runs[run].recorded_kinds;
  }
  for (uint32_t node = aligned->count; node-- > 1;) {
    kp_aligned_node *parent = &aligned->nodes[kp_node_parent(aligned->paths, node)];
    if (parent->height <= aligned->nodes[node].height) {
      parent->height = (uint16_t)(aligned->nodes[node].height + 1);
    }
  }
  for (uint32_t node = 0; node < aligned->count; node++) {
    uint32_t parent = kp_node_parent(aligned->paths, node);
    kp_aligned_node *n = &aligned->nodes[node];
    n->leader = node;
    n->next = KP_NONE;
    n->anchor = aligned->nodes[parent].sides == KP_IN_BOTH ? parent : aligned->nodes[parent].anchor;
    n->role = (uint8_t)(node == KP_ROOT ? KP_ROLE_WORK : role_of(aligned, node, recorded));
  }
}

/* A mean is never held against a maximum: where one run lacks the slowest rank, all do without. */
static bool fall_back_to_means(kp_aligned_runs *aligned, kp_measure measure, uint32_t first,
                               uint32_t end) {
  bool lacking = false;
  for (size_t run = 0; run < aligned->runs; run++) {
    for (uint32_t node = first; node < end; node++) {
      kp_over_ranks figures = kp_node_figures(aligned, measure, node, run);
      lacking |= isnan(figures.parts[KP_PART_MAX]) && !isnan(figures.parts[KP_PART_MEAN]);
    }
  }
  for (size_t run = 0; lacking && run < aligned->runs; run++) {
    for (uint32_t node = first; node < end; node++) {
      kp_over_ranks *figures = cell(aligned, measure, node, run);
      if (figures && figures->parts[KP_PART_MEAN] != 0) {
        double mean = figures->parts[KP_PART_MEAN];
        *figures = (kp_over_ranks){{mean, mean, NAN, NAN, 0}, KP_NONE, KP_NONE};
      }
    }
  }
  return lacking;
}

static void choose_measure(kp_aligned_runs *aligned, kp_measure measure) {
  size_t knowing = 0;
  bool any = false;
  for (size_t run = 0; run < aligned->runs; run++) {
    const kp_indexed_run *indexed = &aligned->comparison->runs[run];
    knowing += indexed->known[measure];
    any |= indexed->known[measure] && indexed->figures[measure];
  }
  aligned->known[measure] = any && knowing == aligned->runs;
  if (any && !aligned->known[measure]) {
    kp_add_note(aligned->index, "Left out, because some runs lack it: %s.",
                aligned->index->measures[measure].title);
  } else if (any && measure <= KP_MEASURE_GPU) {
    fall_back_to_means(aligned, measure, 0, 1);
    if (fall_back_to_means(aligned, measure, 1, aligned->count)) {
      kp_add_note(aligned->index,
                  "The mean over ranks stands in for the slowest rank, which some runs lack: %s.",
                  aligned->index->measures[measure].title);
    }
  }
}

/* Children may be slowest on different ranks, so the difference of means bounds it from below. */
static void fill_own_times(kp_aligned_runs *aligned, kp_measure measure, size_t run) {
  const kp_indexed_run *indexed = &aligned->comparison->runs[run];
  double(*beneath)[2] = kp_xcalloc(aligned->count, sizeof *beneath);
  uint32_t outside = measure == KP_MEASURE_TIME ? kp_other_threads_node(aligned->paths) : KP_NONE;
  for (uint32_t row = indexed->count; indexed->figures[measure] && row-- > 0;) {
    uint32_t node = indexed->nodes[row];
    double *parts = indexed->figures[measure][row].parts;
    parts[KP_PART_OWN] = fmax(
        0, fmax(parts[KP_PART_MAX] - beneath[node][0], parts[KP_PART_MEAN] - beneath[node][1]));
    if (aligned->nodes[node].role == KP_ROLE_PART || kp_overlaps_its_siblings(aligned, node)) {
      parts[KP_PART_OWN] = 0;
    } else if (node != KP_ROOT && node != outside) {
      beneath[kp_node_parent(aligned->paths, node)][0] += parts[KP_PART_MAX];
      beneath[kp_node_parent(aligned->paths, node)][1] += parts[KP_PART_MEAN];
    }
  }
  free(beneath);
}

static void find_wall(kp_aligned_runs *aligned) {
  aligned->comparison->wall = kp_node_levels(aligned, KP_MEASURE_TIME, KP_ROOT, KP_PART_MAX);
  for (size_t run = 0; run < aligned->runs; run++) {
    double wall = kp_node_figures(aligned, KP_MEASURE_TIME, KP_ROOT, run).parts[KP_PART_MAX];
    aligned->scratch[run] = isnan(wall) ? 0 : wall;
    for (uint32_t node = 1; isnan(wall) && node < aligned->count; node++) {
      aligned->scratch[run] +=
          kp_node_figures(aligned, KP_MEASURE_TIME, node, run).parts[KP_PART_OWN];
    }
  }
  aligned->wall = kp_series_levels(aligned, aligned->scratch);
}

void kp_align_runs(kp_aligned_runs *aligned, kp_comparison *comparison) {
  *aligned =
      (kp_aligned_runs){comparison,
                        comparison->index.paths,
                        &comparison->index,
                        .count = kp_path_count(&comparison->index),
                        .base_runs = comparison->run_counts[KP_BASE],
                        .runs = comparison->run_counts[KP_BASE] + comparison->run_counts[KP_NEW]};
  aligned->nodes = kp_xcalloc(aligned->count, sizeof *aligned->nodes);
  aligned->rows = kp_xcalloc(aligned->runs * aligned->count, sizeof *aligned->rows);
  aligned->scratch = kp_xcalloc(aligned->runs, sizeof *aligned->scratch);
  for (size_t run = 0; run < aligned->runs; run++) {
    const kp_indexed_run *indexed = &comparison->runs[run];
    for (uint32_t row = 0; row < indexed->count; row++) {
      aligned->rows[run * aligned->count + indexed->nodes[row]] = row + 1;
      aligned->nodes[indexed->nodes[row]].sides |=
          run < aligned->base_runs ? KP_IN_BASE : KP_IN_NEW;
    }
  }
  describe_nodes(aligned);
  for (kp_measure measure = 0; measure < aligned->index->measure_count; measure++) {
    choose_measure(aligned, measure);
  }
  for (size_t run = 0; run < aligned->runs; run++) {
    fill_own_times(aligned, KP_MEASURE_TIME, run);
    fill_own_times(aligned, KP_MEASURE_GPU, run);
  }
  find_wall(aligned);
}

void kp_aligned_runs_free(kp_aligned_runs *aligned) {
  free(aligned->nodes);
  free(aligned->rows);
  free(aligned->scratch);
}
