#include "libkpmpi/modules/mpi/ledger/intervals.h"

kp_interval_state kp_intervals;

void kp_intervals_restart(uint64_t ticks) {
  bool is_first = kp_intervals.all_met.ticks == 0;
  kp_remember_moment(&kp_intervals.all_met, ticks);
  kp_intervals.have_all_met = false;
  if (is_first) {
    /* The work so far, and MPI_Init, lie after that moment. */
    kp_intervals.all_met.idle_ticks = kp_intervals.all_met.work_mark = 0;
  }
}
