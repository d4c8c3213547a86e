/* For tests/bench/mpi.py. Rank 0 prints one figure.
 *
 *   costs call      nanoseconds of one MPI_Bcast on MPI_COMM_SELF, best of 15 batches
 *   costs finalize  seconds from a barrier to the end of MPI_Finalize, with a tree of 5,100 nodes
 */
#include <mpi.h>
#include <time.h>

#include "tests/mpi/profiled.h"

enum { BATCHES = 15, BATCH = 100000, REGIONS = 100, KERNELS = 50 };

static double seconds(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static double time_call(void) {
  double best = 1e9;
  push("calls");
  for (int batch = 0; batch < BATCHES; batch++) {
    double start = seconds(CLOCK_THREAD_CPUTIME_ID);
    for (int i = 0; i < BATCH; i++) {
      MPI_Bcast(&i, 1, MPI_INT, 0, MPI_COMM_SELF);
    }
    double each = (seconds(CLOCK_THREAD_CPUTIME_ID) - start) * 1e9 / BATCH;
    best = each < best ? each : best;
  }
  pop();
  return best;
}

static void grow_tree(void) {
  char label[64];
  for (int region = 0; region < REGIONS; region++) {
    snprintf(label, sizeof label, "solver::region_%03d", region);
    push(label);
    for (int kernel = 0; kernel < KERNELS; kernel++) {
      uint64_t id = 0;
      snprintf(label, sizeof label, "solver::region_%03d::kernel_%02d", region, kernel);
      HOOK(tool, begin_parallel_for, label, 0, &id);
      HOOK(tool, end_parallel_for, id);
    }
    pop();
  }
}

int main(int argc, char **argv) {
  bool calls = strcmp(argv[argc - 1], "call") == 0;
  int rank = 0;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  begin_profile();
  double figure = calls ? time_call() : (grow_tree(), 0);
  MPI_Barrier(MPI_COMM_WORLD);
  double start = seconds(CLOCK_MONOTONIC);
  end_profile();
  MPI_Finalize();
  if (rank == 0) {
    printf("figure %.9f\n", calls ? figure : seconds(CLOCK_MONOTONIC) - start);
  }
  return 0;
}
