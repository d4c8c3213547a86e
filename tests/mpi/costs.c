/* For tests/bench/mpi.py. Rank 0 prints the figures.
 *
 *   costs call      nanoseconds of one MPI_Bcast on MPI_COMM_SELF, best of 15 batches
 *   costs start     seconds from loading the tool to the end of its finalize, and bytes resident
 *   costs finalize  seconds from a barrier to the end of MPI_Finalize, with a tree of 5,100 nodes
 */
#include <mpi.h>
#include <time.h>
#include <unistd.h>

#include "tests/mpi/profiled.h"
#include "tests/support/check.h"

enum { BATCHES = 15, BATCH = 100000, REGIONS = 100, KERNELS = 50 };

static double seconds(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static void time_call(void) {
  double best = 1e9;
  begin_profile();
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
  end_profile();
  printf("figure %.3f\n", best);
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

static double resident_bytes(void) {
  char text[128] = "";
  FILE *file = fopen("/proc/self/statm", "r");
  CHECK(file && fgets(text, sizeof text, file) && fclose(file) == 0);
  return strtod(strchr(text, ' '), NULL) * (double)sysconf(_SC_PAGESIZE);
}

static void time_start(void) {
  double before = resident_bytes();
  double start = seconds(CLOCK_MONOTONIC);
  begin_profile();
  end_profile();
  double taken = seconds(CLOCK_MONOTONIC) - start;
  printf("figure %.9f\nfigure %.0f\n", taken, resident_bytes() - before);
}

static void time_finalize(void) {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  begin_profile();
  grow_tree();
  MPI_Barrier(MPI_COMM_WORLD);
  double start = seconds(CLOCK_MONOTONIC);
  end_profile();
  MPI_Finalize();
  if (rank == 0) {
    printf("figure %.9f\n", seconds(CLOCK_MONOTONIC) - start);
  }
}

int main(int argc, char **argv) {
  MPI_Init(NULL, NULL);
  if (strcmp(argv[argc - 1], "finalize") == 0) {
    time_finalize();
  } else {
    (strcmp(argv[argc - 1], "call") == 0 ? time_call : time_start)();
    MPI_Finalize();
  }
  return 0;
}
