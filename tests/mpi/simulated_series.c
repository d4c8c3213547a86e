#include "tests/mpi/simulated_series.h"

#include "formats/base/hash.h"
#include "formats/model/cell.h"
#include "formats/model/series_table.h"

enum { FOLLOWED_NODES = 24, SCALE = 30, FIRST_BIN = 1000, CALLS_A_BIN = 100 };

void add_simulated_series(kp_profile *profile) {
  kp_table table = kp_profile_add_table(profile, &(kp_table_info)KP_SERIES_TABLE);
  kp_metric metrics[KP_SERIES_COLUMNS];
  for (kp_series_column column = 0; column < KP_SERIES_COLUMNS; column++) {
    kp_metric_info info = kp_series_metric(table, column);
    metrics[column] = kp_profile_add_metric(profile, &info);
  }
  const uint64_t width = UINT64_C(1) << SCALE;
  for (uint32_t node = 0; node < kp_row_count(profile, KP_TABLE_NODES) && node < FOLLOWED_NODES;
       node++) {
    for (uint32_t bin = 0; bin < KP_SERIES_BINS; bin++) {
      uint32_t row = kp_row_add(profile, table, (kp_key){node, FIRST_BIN + bin, SCALE});
      uint64_t noise = kp_hash_mix(profile->head.first_rank, row) % (width / 1000);
      uint64_t time = width / FOLLOWED_NODES + noise;
      kp_put(profile, metrics[KP_SERIES_CALLS], row, CALLS_A_BIN);
      kp_put(profile, metrics[KP_SERIES_TIME], row, time);
      kp_put(profile, metrics[KP_SERIES_LONGEST], row, time / CALLS_A_BIN + noise);
      kp_put(profile, metrics[KP_SERIES_PERIOD_SUM], row, width + noise);
      for (kp_series_column column = KP_SERIES_MPI; node == KP_ROOT && column < KP_SERIES_COLUMNS;
           column++) {
        kp_put(profile, metrics[column], row, time);
      }
    }
  }
}
