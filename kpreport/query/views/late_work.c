#include "kpreport/query/views/late_work.h"

#include "analysis/figures.h"
#include "formats/model/wait_tables.h"
#include "kpreport/base/memory.h"
#include "kpreport/query/views/symbols.h"

kp_late_works kp_late_work_of(const kp_profile *profile, kp_sites *sites, double least_pct) {
  kp_symbols symbols = kp_symbols_of(sites);
  kp_sampled_time sampled = {0};
  kp_late_works found;
  if (kp_row_count(profile, kp_wait_tables_of(&profile->schema).causes) > 0) {
    kp_check_memory(kp_sampled_time_of(&sampled, profile, &symbols));
  }
  double least_ns = kp_get_mean(profile, KP_NODE_TIME, KP_ROOT) * least_pct / 100;
  kp_check_memory(kp_find_late_work(profile, &sampled, &symbols, least_ns, &found));
  kp_sampled_time_free(&sampled);
  return found;
}
