/* The steps of `play` that call MPI, in the builds that have one.
 *
 *   mpi-init | mpi-finalize | mpi-abort N | barrier | allreduce (prints the sum of ranks on rank 0)
 *   send RANK VALUE | receive (from any source, with any tag; prints the value) */
#include "tests/support/play.h"

#ifdef PLAY_MPI
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

bool play_mpi(step_words words) {
  int value = 0;
  if (play_is(words, "mpi-init")) {
    MPI_Init(NULL, NULL);
  } else if (play_is(words, "mpi-finalize")) {
    MPI_Finalize();
  } else if (play_is(words, "mpi-abort")) {
    MPI_Abort(MPI_COMM_WORLD, (int)play_number(words[1]));
  } else if (play_is(words, "barrier")) {
    MPI_Barrier(MPI_COMM_WORLD);
  } else if (play_is(words, "allreduce")) {
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Allreduce(&rank, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0) {
      dprintf(STDOUT_FILENO, "sum %d\n", value);
    }
  } else if (play_is(words, "send")) {
    value = (int)play_number(words[2]);
    MPI_Send(&value, 1, MPI_INT, (int)play_number(words[1]), 0, MPI_COMM_WORLD);
  } else if (play_is(words, "receive")) {
    MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    dprintf(STDOUT_FILENO, "received %d\n", value);
  } else {
    return play_is(words, "mpi-present");
  }
  return true;
}
#else
bool play_mpi(step_words words) {
  (void)words;
  return false;
}
#endif
