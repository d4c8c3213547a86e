/* Each rank computes for some milliseconds of CPU time, and the last rank four times as long. */
#include <mpi.h>
#include <time.h>
#include <unistd.h>

#include "tests/mpi/profiled.h"

__attribute__((noinline)) static void compute(void) {
  for (volatile int turn = 0; turn < 200000; turn++) {
  }
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  begin_profile();
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  usleep(300000); /* until sampling has begun */
  clock_t end = clock() + (rank == size - 1 ? 4 : 1) * 40 * (CLOCKS_PER_SEC / 1000);
  while (clock() < end) {
    compute();
  }
  end_profile();
  return MPI_Finalize();
}
