/* A Kokkos tool that plants a regression in any program: each kernel whose label holds SLOW_LABEL
 * does more work, as much as SLOW_PERCENT of the time that its own work took. SLOW_RANK limits that
 * to one rank of an Open MPI job, and SLOW_EVERY to every so many calls. The tool links the
 * profiler, where Kokkos finds every other hook. For kernels that one thread launches. */
#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef void (*begin_hook)(const char *, uint32_t, uint64_t *);
typedef void (*end_hook)(uint64_t);

static begin_hook begin_for, begin_reduce;
static end_hook end_for, end_reduce;
static const char *slow_label;
static double extra_share;
static long every;
static long calls;
static double began;
static uint64_t slowed_id;

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double setting(const char *name, double otherwise) {
  const char *text = getenv(name);
  return text ? strtod(text, NULL) : otherwise;
}

__attribute__((constructor)) static void set_up(void) {
  double rank = setting("OMPI_COMM_WORLD_RANK", 0);
  slow_label = setting("SLOW_RANK", rank) == rank ? getenv("SLOW_LABEL") : NULL;
  extra_share = setting("SLOW_PERCENT", 0) / 100;
  every = (long)setting("SLOW_EVERY", 1);
  *(void **)&begin_for = dlsym(RTLD_NEXT, "kokkosp_begin_parallel_for");
  *(void **)&begin_reduce = dlsym(RTLD_NEXT, "kokkosp_begin_parallel_reduce");
  *(void **)&end_for = dlsym(RTLD_NEXT, "kokkosp_end_parallel_for");
  *(void **)&end_reduce = dlsym(RTLD_NEXT, "kokkosp_end_parallel_reduce");
}

static void begin(begin_hook next, const char *label, uint32_t device, uint64_t *id) {
  bool is_slowed = slow_label && strstr(label, slow_label) && ++calls % every == 0;
  next(label, device, id);
  if (is_slowed) {
    slowed_id = *id;
    began = now();
  }
}

static void end(end_hook next, uint64_t id) {
  if (began > 0 && id == slowed_id) {
    double until = began + (1 + extra_share) * (now() - began);
    for (volatile double sum = 0; now() < until;) {
      for (int i = 0; i < 20; i++) {
        sum = sum + i;
      }
    }
    began = 0;
  }
  next(id);
}

void kokkosp_begin_parallel_for(const char *label, uint32_t device, uint64_t *id) {
  begin(begin_for, label, device, id);
}

void kokkosp_begin_parallel_reduce(const char *label, uint32_t device, uint64_t *id) {
  begin(begin_reduce, label, device, id);
}

void kokkosp_end_parallel_for(uint64_t id) { end(end_for, id); }

void kokkosp_end_parallel_reduce(uint64_t id) { end(end_reduce, id); }
