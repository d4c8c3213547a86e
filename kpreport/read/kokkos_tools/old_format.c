#include "kpreport/read/kokkos_tools/old_format.h"

#include "kpreport/base/memory.h"

bool kp_old_profile_has_room(const kp_profile *profile, kp_error *error) {
  for (kp_table table = 0; table < KP_TABLE_COUNT; table++) {
    if (kp_row_count(profile, table) > KP_MAX_NAMED_ROWS) {
      return KP_FAIL(error, "it passes the limit of %d entries", KP_MAX_NAMED_ROWS);
    }
  }
  kp_check_memory(!profile->failed);
  return true;
}

void kp_mark_unknown_but(kp_profile *profile, const kp_metric *known) {
  for (kp_metric metric = KP_NO_METRIC + 1; metric < KP_METRIC_COUNT; metric++) {
    kp_table table = kp_metrics[metric].table;
    profile->unknown[metric] =
        metric != KP_RUN_FLAGS && metric != KP_RUN_TIMING && metric != KP_RANK_STATE &&
        table != KP_TABLE_WARNINGS &&
        (kp_metrics[metric].rule != KP_RULE_TEXT || metric == KP_RUN_PROGRAM);
  }
  for (; *known != KP_METRIC_COUNT; known++) {
    profile->unknown[*known] = false;
  }
}
