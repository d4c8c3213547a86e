#include "kpreport/query/history/shifted_labels.h"

#include <math.h>
#include <stdlib.h>

#include "kpreport/base/memory.h"
#include "kpreport/query/compare/label_matching.h"

static kp_label_use *uses_of(const kp_profile *paths, const kp_history_run *run) {
  kp_label_use *uses = kp_xcalloc(paths->strings.count, sizeof *uses);
  for (const kp_point *point = run->points; point < run->points + run->point_count; point++) {
    if (point->measure <= KP_MEASURE_GPU && point->node != KP_ROOT) {
      kp_label_use *use = &uses[kp_row_key(paths, KP_TABLE_NODES, point->node).label];
      use->is_used = true;
      use->time += fmax(0, point->mean);
    }
  }
  return uses;
}

static bool have_same_labels(const kp_label_use *a, const kp_label_use *b, uint32_t count) {
  bool same = true;
  for (uint32_t id = 0; same && id < count; id++) {
    same = a[id].is_used == b[id].is_used;
  }
  return same;
}

/* Runs with the same labels are of the same source, so they share one matching. Each is against the
 * run after them, which has the latest labels by then. */
void kp_give_runs_the_latest_labels(kp_history *history) {
  kp_profile *paths = history->index.paths;
  uint32_t recorded_labels = paths->strings.count;
  kp_label_use *later = NULL;
  uint32_t *new_labels = NULL;
  for (size_t i = history->run_count; i-- > 0;) {
    kp_history_run *run = &history->runs[i];
    kp_label_use *own = uses_of(paths, run);
    if (later && !have_same_labels(own, later, recorded_labels)) {
      kp_label_use *after = uses_of(paths, run + 1);
      free(new_labels);
      new_labels = kp_match_labels(paths, own, after);
      free(after);
    }
    for (uint32_t point = 0; new_labels && point < run->point_count; point++) {
      run->points[point].node = kp_relabelled_node(paths, new_labels, run->points[point].node);
    }
    free(later);
    later = own;
  }
  free(later);
  free(new_labels);
}
