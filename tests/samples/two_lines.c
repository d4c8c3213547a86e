/* Calls MPI_Allreduce from two lines. Rank 1 comes late to the first, so rank 0 waits there. Each
 * rank prints its rank and its own seconds in the two. */
#include <mpi.h>
#include <unistd.h>

#include "tests/mpi/profiled.h"

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  begin_profile();
  int rank = 0;
  int sum = 0;
  double seconds[2] = {0, 0};
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int step = 0; step < 20; step++) {
    if (rank == 1) {
      usleep(5000);
    }
    double start = MPI_Wtime();
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD); /* line: late */
    seconds[0] += MPI_Wtime() - start;
    for (int i = 0; i < 3; i++) {
      start = MPI_Wtime();
      MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD); /* line: prompt */
      seconds[1] += MPI_Wtime() - start;
    }
  }
  printf("%d %f %f\n", rank, seconds[0], seconds[1]);
  end_profile();
  return MPI_Finalize();
}
