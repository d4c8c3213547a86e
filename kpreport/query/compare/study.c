#include "kpreport/query/compare/study.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

static kp_figures *cell(const kp_study *study, kp_measure measure, uint32_t node, size_t run) {
  kp_figures *column = study->comparison->runs[run].figures[measure];
  uint32_t row = study->rows[run * study->count + node];
  return column && row ? &column[row - 1] : NULL;
}

kp_figures kp_node_figures(const kp_study *study, kp_measure measure, uint32_t node, size_t run) {
  const kp_figures *figures = cell(study, measure, node, run);
  return figures ? *figures : (kp_figures){{0}, KP_NONE, KP_NONE};
}

kp_figures kp_item_figures(const kp_study *study, kp_measure measure, uint32_t item, size_t run) {
  kp_figures sum = kp_node_figures(study, measure, item, run);
  for (uint32_t node = study->nodes[item].next; node != KP_NONE; node = study->nodes[node].next) {
    kp_figures figures = kp_node_figures(study, measure, node, run);
    kp_figures_add(&sum, &figures);
  }
  return sum;
}

kp_levels kp_series_levels(const kp_study *study, double *values) {
  return (kp_levels){kp_median(values, study->base_runs),
                     kp_median(values + study->base_runs, study->runs - study->base_runs)};
}

void kp_series_logs(const kp_study *study, double *values, kp_levels levels) {
  double floor = fmax(levels.base, levels.new) / 20;
  for (size_t run = 0; run < study->runs; run++) {
    values[run] = log(fmax(values[run], floor > 0 ? floor : 1));
  }
}

kp_levels kp_node_levels(const kp_study *study, kp_measure measure, uint32_t node, kp_part part) {
  for (size_t run = 0; run < study->runs; run++) {
    study->scratch[run] = kp_node_figures(study, measure, node, run).parts[part];
  }
  return kp_series_levels(study, study->scratch);
}

kp_levels kp_item_levels(const kp_study *study, kp_measure measure, uint32_t item, kp_part part) {
  for (size_t run = 0; run < study->runs; run++) {
    study->scratch[run] = kp_item_figures(study, measure, item, run).parts[part];
  }
  return kp_series_levels(study, study->scratch);
}

bool kp_is_costly(const kp_study *study, kp_levels time) {
  double share = study->comparison->atlas.rules->min_share * (1 - 1e-9);
  return (time.base > 0 && time.base >= share * study->wall.base) ||
         (time.new > 0 && time.new >= share * study->wall.new);
}

/* The leader is a node that gained work, and the next one lost it. */
kp_change kp_change_of(const kp_study *study, uint32_t node, kp_measure measure, kp_status status,
                       kp_levels levels) {
  const kp_study_node *n = &study->nodes[node];
  uint32_t other = n->sides == KP_IN_BASE ? n->leader : study->nodes[n->leader].next;
  return (kp_change){node,
                     measure,
                     status,
                     levels,
                     .budget = NAN,
                     .rank = KP_NONE,
                     .counterpart = other == node ? KP_NONE : other};
}

void kp_study_report(kp_study *study, kp_change change) {
  study->comparison->out_of_memory |= !kp_buffer_append(&study->changes, &change, sizeof change);
}

void kp_mark_noisy(const kp_study *study, kp_change *change, const kp_evidence *evidence,
                   double alpha) {
  double threshold = study->policies[change->node].threshold[change->measure];
  double effect = fmax(evidence->difference, log1p(fmax(threshold, 0.01)));
  unsigned fewest =
      (unsigned)fmin((double)study->base_runs, (double)(study->runs - study->base_runs));
  unsigned needed = kp_runs_needed(evidence, effect, alpha);
  change->status = KP_NOISY;
  change->runs_needed = needed > fewest + 1 ? needed : fewest + 2;
}

void kp_comparison_note(kp_comparison *comparison, const char *format, ...) {
  char **notes = realloc((void *)comparison->notes, (comparison->note_count + 1) * sizeof *notes);
  va_list args;
  va_start(args, format);
  comparison->notes = notes ? notes : comparison->notes;
  if (notes && vasprintf(&notes[comparison->note_count], format, args) >= 0) {
    comparison->note_count++;
  } else {
    comparison->out_of_memory = true;
  }
  va_end(args);
}

/* Calls whose number, and so whose time, depends on when messages happen to arrive. */
static bool is_poll(const char *label) {
  static const char *const prefixes[] = {"MPI_Test",     "MPI_Iprobe",   "MPI_Improbe",
                                         "MPI_Waitsome", "MPI_Win_test", "MPI_Request_get_status",
                                         "MPI_Parrived"};
  for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++) {
    if (strncmp(label, prefixes[i], strlen(prefixes[i])) == 0) {
      return true;
    }
  }
  return false;
}

static kp_role role_of(const kp_study *study, uint32_t node, const bool recorded[KP_KIND_COUNT]) {
  kp_kind kind = kp_node_kind(study->paths, node);
  kp_kind above = kp_node_kind(study->paths, kp_node_parent(study->paths, node));
  return study->policies[node].ignored ? KP_ROLE_IGNORED
         : kind == KP_KIND_SPACE       ? KP_ROLE_SPACE
         : !recorded[kind]             ? KP_ROLE_UNSEEN
         : kind == KP_KIND_MPI
             ? (is_poll(kp_node_label(study->paths, node)) ? KP_ROLE_POLL : KP_ROLE_WAIT)
         : kind != KP_KIND_FENCE    ? KP_ROLE_WORK
         : kp_kind_is_kokkos(above) ? KP_ROLE_PART
                                    : KP_ROLE_WAIT;
}

static void describe_nodes(kp_study *study) {
  bool recorded[KP_KIND_COUNT];
  for (kp_kind kind = 0; kind < KP_KIND_COUNT; kind++) {
    recorded[kind] = kp_kind_is_kernel(kind) || (!study->old_base && kind != KP_KIND_MPI);
  }
  for (size_t run = 0; run < study->base_runs; run++) {
    recorded[KP_KIND_MPI] |= study->comparison->runs[run].mpi_timed;
  }
  for (uint32_t node = study->count; node-- > 1;) {
    kp_study_node *parent = &study->nodes[kp_node_parent(study->paths, node)];
    recorded[kp_node_kind(study->paths, node)] |= study->nodes[node].sides & KP_IN_BASE;
    if (parent->height <= study->nodes[node].height) {
      parent->height = (uint16_t)(study->nodes[node].height + 1);
    }
  }
  for (uint32_t node = 0; node < study->count; node++) {
    uint32_t parent = kp_node_parent(study->paths, node);
    kp_study_node *n = &study->nodes[node];
    n->leader = node;
    n->next = KP_NONE;
    n->anchor = study->nodes[parent].sides == KP_IN_BOTH ? parent : study->nodes[parent].anchor;
    n->role = (uint8_t)(node == KP_ROOT ? KP_ROLE_WORK : role_of(study, node, recorded));
  }
}

/* A mean is never held against a maximum: where one run lacks the slowest rank, all do without. */
static bool fall_back_to_means(kp_study *study, kp_measure measure, uint32_t first, uint32_t end) {
  bool lacking = false;
  for (int pass = 0; pass == 0 || (pass == 1 && lacking); pass++) {
    for (size_t run = 0; run < study->runs; run++) {
      const kp_sample *sample = &study->comparison->runs[run];
      for (uint32_t row = first; sample->figures[measure] && row < end && row < sample->count;
           row++) {
        kp_figures *figures = &sample->figures[measure][row];
        double mean = figures->parts[KP_PART_MEAN];
        lacking |= isnan(figures->parts[KP_PART_MAX]) && !isnan(mean);
        if (pass == 1 && mean != 0) {
          *figures = (kp_figures){{mean, mean, NAN, NAN, 0}, KP_NONE, KP_NONE};
        }
      }
    }
  }
  return lacking;
}

static void choose_measure(kp_study *study, kp_measure measure) {
  size_t knowing = 0;
  bool any = false;
  for (size_t run = 0; run < study->runs; run++) {
    const kp_sample *sample = &study->comparison->runs[run];
    /* Space-time-stack's calls are those of rank 0 alone. */
    bool partial = measure == KP_MEASURE_CALLS && sample->timing == KP_TIMING_UNKNOWN &&
                   sample->figures[measure] &&
                   isnan(sample->figures[measure][1].parts[KP_PART_MAX]);
    knowing += sample->known[measure] && !partial;
    any |= sample->known[measure] && sample->figures[measure];
  }
  study->known[measure] = any && knowing == study->runs;
  if (any && !study->known[measure]) {
    kp_comparison_note(study->comparison, "Not gated, because some runs lack it: %s.",
                       kp_measure_title(measure, false));
  } else if (any && kp_measure_is_time(measure)) {
    fall_back_to_means(study, measure, 0, 1);
    if (fall_back_to_means(study, measure, 1, KP_NONE)) {
      kp_comparison_note(
          study->comparison,
          "Judged on the mean over ranks, because some runs lack the slowest rank: %s.",
          kp_measure_title(measure, false));
    }
  }
}

/* Children may be slowest on different ranks, so the difference of means bounds it from below. */
static bool fill_own_times(kp_study *study, kp_measure measure, size_t run) {
  const kp_sample *sample = &study->comparison->runs[run];
  double(*beneath)[2] = calloc(study->count, sizeof *beneath);
  uint32_t outside = measure == KP_MEASURE_TIME ? kp_other_threads_node(study->paths) : KP_NONE;
  for (uint32_t row = sample->count; beneath && sample->figures[measure] && row-- > 0;) {
    uint32_t node = sample->nodes[row];
    double *parts = sample->figures[measure][row].parts;
    parts[KP_PART_OWN] = fmax(
        0, fmax(parts[KP_PART_MAX] - beneath[node][0], parts[KP_PART_MEAN] - beneath[node][1]));
    if (study->nodes[node].role == KP_ROLE_PART || kp_is_flat_region(study, node)) {
      parts[KP_PART_OWN] = 0;
    } else if (node != KP_ROOT && node != outside) {
      beneath[kp_node_parent(study->paths, node)][0] += parts[KP_PART_MAX];
      beneath[kp_node_parent(study->paths, node)][1] += parts[KP_PART_MEAN];
    }
  }
  bool ok = beneath;
  free(beneath);
  return ok;
}

static void find_wall(kp_study *study) {
  study->comparison->wall = kp_node_levels(study, KP_MEASURE_TIME, KP_ROOT, KP_PART_MAX);
  for (size_t run = 0; run < study->runs; run++) {
    double wall = kp_node_figures(study, KP_MEASURE_TIME, KP_ROOT, run).parts[KP_PART_MAX];
    study->scratch[run] = isnan(wall) ? 0 : wall;
    for (uint32_t node = 1; isnan(wall) && node < study->count; node++) {
      study->scratch[run] += kp_node_figures(study, KP_MEASURE_TIME, node, run).parts[KP_PART_OWN];
    }
  }
  study->wall = kp_series_levels(study, study->scratch);
}

bool kp_study_open(kp_study *study, kp_comparison *comparison) {
  *study = (kp_study){comparison,
                      comparison->atlas.paths,
                      comparison->atlas.policies,
                      .count = kp_atlas_count(&comparison->atlas),
                      .base_runs = comparison->run_counts[KP_BASE],
                      .runs = comparison->run_counts[KP_BASE] + comparison->run_counts[KP_NEW]};
  study->nodes = calloc(study->count, sizeof *study->nodes);
  study->rows = calloc(study->runs * study->count, sizeof *study->rows);
  study->scratch = calloc(study->runs, sizeof *study->scratch);
  if (!study->nodes || !study->rows || !study->scratch) {
    return false;
  }
  for (size_t run = 0; run < study->runs; run++) {
    const kp_sample *sample = &comparison->runs[run];
    study->old_base |= run < study->base_runs && sample->timing == KP_TIMING_UNKNOWN;
    for (uint32_t row = 0; row < sample->count; row++) {
      study->rows[run * study->count + sample->nodes[row]] = row + 1;
      study->nodes[sample->nodes[row]].sides |= run < study->base_runs ? KP_IN_BASE : KP_IN_NEW;
    }
  }
  describe_nodes(study);
  bool ok = true;
  for (kp_measure measure = 0; measure < KP_MEASURE_COUNT; measure++) {
    choose_measure(study, measure);
    for (size_t run = 0; study->known[measure] && kp_measure_is_time(measure) && run < study->runs;
         run++) {
      ok = ok && fill_own_times(study, measure, run);
    }
  }
  find_wall(study);
  return ok;
}

void kp_study_close(kp_study *study) {
  free(study->nodes);
  free(study->rows);
  free(study->scratch);
  free(study->changes.data);
}
