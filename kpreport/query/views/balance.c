#include "kpreport/query/views/balance.h"

#include "analysis/run_facts.h"
#include "analysis/status.h"

static uint64_t work_of(const kp_profile *profile, uint32_t row, bool mpi_timed) {
  uint64_t wall = kp_get(profile, KP_RANK_WALL, row);
  uint64_t mpi = kp_get(profile, KP_RANK_MPI, row);
  if (mpi_timed) {
    return wall > mpi ? wall - mpi : 0;
  }
  return kp_combine(KP_RULE_MAX, kp_get(profile, KP_RANK_KERNEL, row),
                    kp_get(profile, KP_RANK_GPU, row));
}

bool kp_find_balance(const kp_profile *profile, kp_balance *balance) {
  uint32_t count = kp_row_count(profile, KP_TABLE_RANKS);
  *balance = (kp_balance){.mpi_timed = kp_mpi_timing_of(profile) == KP_MPI_TIMED};
  if (count < 2 || count != profile->head.ranks || profile->unknown[KP_RANK_WALL] ||
      profile->unknown[balance->mpi_timed ? KP_RANK_MPI : KP_RANK_KERNEL]) {
    return false;
  }
  for (uint32_t row = 0; row < count; row++) {
    kp_stat one = kp_stat_of(work_of(profile, row, balance->mpi_timed),
                             kp_row_key(profile, KP_TABLE_RANKS, row).tag);
    if (row == 0) {
      balance->work = one;
    } else {
      kp_stat_merge(&balance->work, &one);
    }
  }
  uint32_t slowest = kp_rank_row(profile, balance->work.max_rank);
  balance->slowest_mpi_ns = (double)kp_get(profile, KP_RANK_MPI, slowest);
  balance->others_mpi_ns =
      ((double)kp_rank_stat(profile, KP_RANK_MPI).sum - balance->slowest_mpi_ns) / (count - 1);
  return true;
}
