/* Makes calls of every class on two ranks, with known sizes, and prints a digest of their results.
 * Arguments that a call must ignore are null or invalid. */
#include <mpi.h>
#include <pthread.h>

#include "tests/mpi/profiled.h"

#define WORLD MPI_COMM_WORLD
#define NO_TYPE MPI_DATATYPE_NULL

enum { ROOM = 64, THREAD_CALLS = 1000 };

static int rank;
static int peer;
static int out[ROOM];
static int in[ROOM];
static uint64_t digest;
static int errors;
static const int counts[] = {2, 3};
static const int places[] = {0, 8};

static void end_part(void) {
  for (int i = 0; i < ROOM; i++) {
    digest = digest * 31 + (uint64_t)in[i];
  }
  pop();
}

static void point_to_point(void) {
  MPI_Request requests[2];
  MPI_Status statuses[2];
  MPI_Message message;
  int done = 0;
  push("p2p");
  MPI_Irecv(in, 10, MPI_INT, peer, 1, WORLD, &requests[0]);
  MPI_Isend(out, 5, MPI_INT, peer, 1, WORLD, &requests[1]);
  MPI_Waitall(2, requests, statuses);
  MPI_Get_count(&statuses[0], MPI_INT, &in[20]);
  MPI_Sendrecv(out, 3, MPI_INT, peer, 2, in, 4, MPI_INT, peer, 2, WORLD, statuses);
  MPI_Send(out, 7, MPI_INT, MPI_PROC_NULL, 0, WORLD);
  MPI_Issend(out, 2, MPI_DOUBLE, peer, 3, WORLD, requests);
  MPI_Probe(peer, 3, WORLD, statuses);
  MPI_Mprobe(peer, 3, WORLD, &message, statuses);
  MPI_Mrecv(in, 2, MPI_DOUBLE, &message, statuses);
  MPI_Wait(requests, statuses);
  MPI_Test(requests, &done, statuses);
  MPI_Iprobe(peer, 9, WORLD, &in[21], statuses);
  end_part();
}

static void collectives(void) {
  const int each[] = {rank + 1, rank + 2};
  const int byte_places[] = {0, 64};
  const MPI_Datatype types[] = {MPI_INT, MPI_INT};
  MPI_Datatype strided;
  MPI_Request request;
  MPI_Type_vector(3, 1, 2, MPI_INT, &strided);
  MPI_Type_commit(&strided);
  push("collectives");
  MPI_Barrier(WORLD);
  MPI_Bcast(in, 2, strided, 0, WORLD);
  MPI_Allreduce(MPI_IN_PLACE, in, 4, MPI_INT, MPI_SUM, WORLD);
  MPI_Iallreduce(out, in, 5, MPI_INT, MPI_SUM, WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Reduce(out, rank == 0 ? in : NULL, 6, MPI_INT, MPI_MAX, 0, WORLD);
  MPI_Reduce_scatter(out, in, counts, MPI_INT, MPI_SUM, WORLD);
  MPI_Reduce_scatter_block(out, in, 3, MPI_INT, MPI_SUM, WORLD);
  if (rank == 0) {
    MPI_Gather(MPI_IN_PLACE, 99, NO_TYPE, in, 2, MPI_INT, 0, WORLD);
    MPI_Gatherv(MPI_IN_PLACE, 99, NO_TYPE, in, counts, places, MPI_INT, 0, WORLD);
    MPI_Scatter(out, 4, MPI_INT, MPI_IN_PLACE, 99, NO_TYPE, 0, WORLD);
    MPI_Scatterv(out, counts, places, MPI_INT, MPI_IN_PLACE, 99, NO_TYPE, 0, WORLD);
  } else {
    MPI_Gather(out, 2, MPI_INT, NULL, 99, NO_TYPE, 0, WORLD);
    MPI_Gatherv(out, 3, MPI_INT, NULL, NULL, NULL, NO_TYPE, 0, WORLD);
    MPI_Scatter(NULL, 99, NO_TYPE, in, 4, MPI_INT, 0, WORLD);
    MPI_Scatterv(NULL, NULL, NULL, NO_TYPE, in, 3, MPI_INT, 0, WORLD);
  }
  MPI_Allgather(MPI_IN_PLACE, 99, NO_TYPE, in, 3, MPI_INT, WORLD);
  MPI_Allgatherv(MPI_IN_PLACE, 99, NO_TYPE, in, counts, places, MPI_INT, WORLD);
  MPI_Alltoall(out, 2, MPI_INT, in, 2, MPI_INT, WORLD);
  MPI_Alltoallv(MPI_IN_PLACE, NULL, NULL, NO_TYPE, in, each, places, MPI_INT, WORLD);
  MPI_Alltoallw(out, each, byte_places, types, in, each, byte_places, types, WORLD);
#if MPI_VERSION >= 4
  MPI_Scan_c(out, in, 7, MPI_INT, MPI_SUM, WORLD);
#else
  MPI_Scan(out, in, 7, MPI_INT, MPI_SUM, WORLD);
#endif
  end_part();
  MPI_Type_free(&strided);
}

static void communicators(void) {
  MPI_Comm alone;
  MPI_Comm between;
  MPI_Comm line;
  push("communicators");
  MPI_Comm_split(WORLD, rank, 0, &alone);
  MPI_Intercomm_create(alone, 0, WORLD, peer, 5, &between);
  if (rank == 0) {
    MPI_Gather(NULL, 99, NO_TYPE, in, 2, MPI_INT, MPI_ROOT, between);
  } else {
    MPI_Gather(out, 2, MPI_INT, NULL, 99, NO_TYPE, 0, between);
  }
  MPI_Alltoall(out, 3, MPI_INT, in, 3, MPI_INT, between);
  MPI_Cart_create(WORLD, 1, (int[]){2}, (int[]){0}, 0, &line);
  MPI_Neighbor_alltoall(out, 2, MPI_INT, in, 2, MPI_INT, line);
  MPI_Comm_free(&line);
  MPI_Comm_free(&between);
  MPI_Comm_free(&alone);
  end_part();
}

static void one_sided_and_files(void) {
  MPI_Win window;
  MPI_File file;
  int *base = NULL;
  push("one-sided");
  MPI_Win_allocate(sizeof in, sizeof(int), MPI_INFO_NULL, WORLD, &base, &window);
  MPI_Win_fence(0, window);
  MPI_Put(out, 6, MPI_INT, peer, 0, 6, MPI_INT, window);
  MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
  MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, window);
  MPI_Get(in, 4, MPI_INT, rank, 0, 4, MPI_INT, window);
  MPI_Win_unlock(rank, window);
  MPI_Win_free(&window);
  end_part();
  push("files");
  MPI_File_open(WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
  MPI_File_set_atomicity(file, 0);
  MPI_File_write_at_all(file, rank * 32, out, 8, MPI_INT, MPI_STATUS_IGNORE);
  MPI_File_sync(file);
  MPI_File_read_at(file, rank * 32, in, 3, MPI_INT, MPI_STATUS_IGNORE);
  MPI_File_close(&file);
  end_part();
}

static void count_error(MPI_Comm *comm, int *code, ...) {
  (void)comm, (void)code;
  errors++;
#ifdef OPEN_MPI /* MPICH holds its lock here */
  MPI_Barrier(MPI_COMM_SELF);
#endif
}

static void failures(void) {
  MPI_Errhandler handler;
  MPI_Comm_create_errhandler(count_error, &handler);
  MPI_Comm_set_errhandler(WORLD, handler);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
  push("failures");
  MPI_Error_class(MPI_Send(out, 1, NO_TYPE, peer, 0, WORLD), &in[0]);
  MPI_Error_class(MPI_Send(out, 1, MPI_INT, 99, 0, WORLD), &in[1]);
  MPI_Error_class(MPI_Bcast(in, -1, MPI_INT, 0, WORLD), &in[2]);
  end_part();
  MPI_Errhandler_free(&handler);
}

static void *probe_often(void *unused) {
  for (int i = 0, found = 0; i < THREAD_CALLS; i++) {
    MPI_Iprobe(MPI_PROC_NULL, 0, WORLD, &found, MPI_STATUS_IGNORE);
  }
  return unused;
}

static void threads(void) {
  pthread_t others[2];
  for (int i = 0; i < 2; i++) {
    pthread_create(&others[i], NULL, probe_often, NULL);
  }
  probe_often(NULL);
  for (int i = 0; i < 2; i++) {
    pthread_join(others[i], NULL);
  }
}

int main(void) {
  int level = 0;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
  MPI_Comm_rank(WORLD, &rank);
  peer = 1 - rank;
  for (int i = 0; i < ROOM; i++) {
    out[i] = 100 * rank + i;
  }
  MPI_Barrier(WORLD);
  begin_profile();
  point_to_point();
  collectives();
  communicators();
  one_sided_and_files();
  failures();
  threads();
  end_profile();
  MPI_Barrier(WORLD);
  printf("rank %d: %d errors, digest %llx\n", rank, errors, (unsigned long long)digest);
  MPI_Finalize();
  return 0;
}
