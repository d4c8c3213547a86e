/* Another PMPI tool, which prints how many calls it saw. */
#include <mpi.h>
#include <stdio.h>

static int barriers;
static int broadcasts;

int MPI_Barrier(MPI_Comm comm) {
  barriers++;
  return PMPI_Barrier(comm);
}

int MPI_Bcast(void *buffer, int count, MPI_Datatype type, int root, MPI_Comm comm) {
  broadcasts++;
  return PMPI_Bcast(buffer, count, type, root, comm);
}

int MPI_Finalize(void) {
  int result = PMPI_Finalize();
  printf("saw %d barriers and %d broadcasts\n", barriers, broadcasts);
  return result;
}
