/* Gives the base runs the labels that their kernels and regions have in the new runs. */
#include <math.h>
#include <stdlib.h>

#include "kpreport/base/memory.h"
#include "kpreport/query/compare/label_matching.h"
#include "kpreport/query/compare/steps.h"

static double mean_of(const kp_indexed_run *run, kp_measure measure, uint32_t row) {
  return run->figures[measure] ? fmax(0, run->figures[measure][row].parts[KP_PART_MEAN]) : 0;
}

/* By label, what it did in the run that was fastest for it, which noise disturbed least. */
static kp_label_use *uses_of(const kp_profile *paths, const kp_indexed_run *runs, size_t count) {
  kp_label_use *uses = kp_xcalloc(paths->strings.count, sizeof *uses);
  for (const kp_indexed_run *run = runs; run < runs + count; run++) {
    kp_label_use *own = kp_xcalloc(paths->strings.count, sizeof *own);
    for (uint32_t row = 1; row < run->count; row++) {
      kp_key key = kp_row_key(paths, KP_TABLE_NODES, run->nodes[row]);
      own[key.label].is_used |= key.tag != KP_KIND_SPACE;
      own[key.label].time += mean_of(run, KP_MEASURE_TIME, row) + mean_of(run, KP_MEASURE_GPU, row);
      own[key.label].calls += mean_of(run, KP_MEASURE_CALLS, row);
    }
    for (uint32_t id = 0; id < paths->strings.count; id++) {
      if (own[id].is_used && (!uses[id].is_used || own[id].time < uses[id].time)) {
        uses[id] = own[id];
      }
    }
    free(own);
  }
  return uses;
}

void kp_match_shifted_labels(kp_comparison *comparison) {
  kp_profile *paths = comparison->index.paths;
  const size_t *counts = comparison->run_counts;
  uint32_t label_count = paths->strings.count;
  kp_label_use *before = uses_of(paths, comparison->runs, counts[KP_BASE]);
  kp_label_use *after = uses_of(paths, comparison->runs + counts[KP_BASE], counts[KP_NEW]);
  uint32_t *new_labels = kp_match_labels(paths, before, after);
  uint32_t example = 0;
  while (example < label_count &&
         (new_labels[example] == example || new_labels[example] >= label_count)) {
    example++;
  }
  if (example < label_count) {
    kp_add_note(&comparison->index,
                "Labels that differ only in their numbers or folders were matched, such as %.100s, "
                "which is now %.100s.",
                kp_text(paths, example), kp_text(paths, new_labels[example]));
    for (size_t run = 0; run < counts[KP_BASE]; run++) {
      uint32_t *nodes = comparison->runs[run].nodes;
      for (uint32_t row = 1; row < comparison->runs[run].count; row++) {
        nodes[row] = kp_relabelled_node(paths, new_labels, nodes[row]);
      }
    }
  }
  free(new_labels);
  free(before);
  free(after);
}
