#include "kpreport/query/compare/comparison.h"

#include <stdlib.h>

#include "kpreport/base/memory.h"

void kp_comparison_open(kp_comparison *comparison, const kp_rules *rules, bool by_label) {
  *comparison = (kp_comparison){.index = kp_path_index_new(rules, by_label)};
}

void kp_comparison_add(kp_comparison *comparison, kp_side side, const kp_profile *profile,
                       const char *source) {
  size_t *counts = comparison->run_counts;
  size_t total = counts[KP_BASE] + counts[KP_NEW];
  comparison->runs = kp_xgrow(comparison->runs, total, sizeof *comparison->runs);
  comparison->runs[total] = kp_index_run(&comparison->index, profile, source);
  counts[side]++;
}

void kp_comparison_free(kp_comparison *comparison) {
  for (size_t i = 0; i < comparison->run_counts[KP_BASE] + comparison->run_counts[KP_NEW]; i++) {
    kp_indexed_run_free(&comparison->runs[i]);
  }
  free(comparison->runs);
  free(comparison->changes);
  kp_path_index_free(&comparison->index);
}

const kp_change *kp_changes_with(const kp_comparison *comparison, kp_status status) {
  const kp_change *first = comparison->changes;
  for (kp_status before = 0; before < status; before++) {
    first += comparison->status_counts[before];
  }
  return first;
}
