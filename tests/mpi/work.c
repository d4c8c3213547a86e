/* MPI calls that are built into programs, libraries and plugins: three barriers, and one broadcast
 * of 8 bytes through a pointer. */
#include <mpi.h>
#include <stddef.h>

void start_mpi(void) { MPI_Init(NULL, NULL); }
void end_mpi(void) { MPI_Finalize(); }
void abort_mpi(void) { MPI_Abort(MPI_COMM_WORLD, 3); }

void work(void) {
  __typeof__(MPI_Bcast) *volatile broadcast = MPI_Bcast;
  double value = 0;
  for (int i = 0; i < 3; i++) {
    MPI_Barrier(MPI_COMM_SELF);
  }
  broadcast(&value, 1, MPI_DOUBLE, 0, MPI_COMM_SELF);
}
