/* Passes messages around a ring of ranks under a Kokkos tool.
 *
 * Usage: timeline_messages-<mpi> STEPS
 * In each step a rank sends four messages to the next, of 1 to 4 doubles. The two of 2 and 3 have
 * the same tag, and their receives are completed in the reverse of their order. The one of 4 goes
 * over a communicator that numbers the ranks backwards. Then come three collectives. */
#include <mpi.h>

#include "tests/support/tool.h"

static void step(MPI_Comm backwards, int rank, int size) {
  int next = (rank + 1) % size;
  int previous = (rank + size - 1) % size;
  double out[4] = {0};
  double in[3][8];
  MPI_Request receives[2];
  MPI_Request sends[2];
  MPI_Sendrecv(out, 1, MPI_DOUBLE, next, 1, in[0], 8, MPI_DOUBLE, MPI_ANY_SOURCE, 1, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
  for (int i = 0; i < 2; i++) {
    MPI_Irecv(in[i], 8, MPI_DOUBLE, previous, 2, MPI_COMM_WORLD, &receives[i]);
    MPI_Isend(out, 2 + i, MPI_DOUBLE, next, 2, MPI_COMM_WORLD, &sends[i]);
  }
  MPI_Wait(&receives[1], MPI_STATUS_IGNORE);
  MPI_Wait(&receives[0], MPI_STATUS_IGNORE);
  MPI_Status statuses[2];
  MPI_Waitall(2, sends, statuses);
  MPI_Request request;
  MPI_Irecv(in[2], 8, MPI_DOUBLE, size - 1 - previous, MPI_ANY_TAG, backwards, &request);
  MPI_Send(out, 4, MPI_DOUBLE, size - 1 - next, 4, backwards);
  MPI_Wait(&request, MPI_STATUS_IGNORE);

  MPI_Bcast(out, 2, MPI_DOUBLE, 0, backwards);
  MPI_Ibarrier(MPI_COMM_WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE); // NOLINT(clang-analyzer-optin.mpi.MPI-Checker)
  MPI_Allreduce(out, in[0], 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  kp_kokkos_hooks tool;
  load_tool(getenv("KOKKOS_TOOLS_LIBS"), &tool);
  start_tool(&tool, NULL);
  HOOK(tool, push_profile_region, "ring");
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Comm backwards;
  MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &backwards);
  for (long steps = strtol(argv[1], NULL, 10); steps > 0; steps--) {
    step(backwards, rank, size);
  }
  MPI_Comm_free(&backwards);
  HOOK(tool, pop_profile_region, );
  HOOK(tool, finalize_library, );
  MPI_Finalize();
  return 0;
}
