/* A Kokkos tool that plants a real regression in any program: on rank SLOW_RANK of an Open MPI job,
 * each parallel_for labelled SLOW_LABEL goes on for 30% longer. It links the profiler, where Kokkos
 * finds every other hook. For kernels launched from one thread, and not from inside each other. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static void (*next_begin)(const char *, uint32_t, uint64_t *);
static void (*next_end)(uint64_t);
static const char *slow_label;
static double began;

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

__attribute__((constructor)) static void set_up(void) {
  const char *rank = getenv("OMPI_COMM_WORLD_RANK");
  const char *slow_rank = getenv("SLOW_RANK");
  slow_label = rank && slow_rank && strcmp(rank, slow_rank) == 0 ? getenv("SLOW_LABEL") : NULL;
  *(void **)&next_begin = dlsym(RTLD_NEXT, "kokkosp_begin_parallel_for");
  *(void **)&next_end = dlsym(RTLD_NEXT, "kokkosp_end_parallel_for");
}

void kokkosp_begin_parallel_for(const char *label, uint32_t device, uint64_t *id) {
  next_begin(label, device, id);
  began = slow_label && strcmp(label, slow_label) == 0 ? now() : 0;
}

void kokkosp_end_parallel_for(uint64_t id) {
  double until = began > 0 ? began + 1.3 * (now() - began) : 0;
  while (until > 0 && now() < until) {
  }
  began = 0;
  next_end(id);
}
