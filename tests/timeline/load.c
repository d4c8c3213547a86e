/* Calls a Kokkos tool's hooks in a steady loop, and prints what that took as JSON.
 *
 * Usage: timeline_load WORKLOAD EVENTS [THREADS [WAVES]]
 *   loop   8 kernels in turn        wide   1,024 kernels in random order
 *   mixed  a region with an allocation, two kernels, a copy and a free
 * Each of THREADS threads makes EVENTS events, and none ends before all have begun. That is done
 * WAVES times. Without THREADS the main thread makes them. */
#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <time.h>

#include "tests/support/check.h"
#include "tests/support/tool.h"

enum { LABELS = 1024, BLOCK_SIZE = 8000, MAX_THREADS = 4096 };

static kp_kokkos_hooks tool;

static char labels[LABELS][48];
static const char *workload;
static long events;
static pthread_barrier_t all_begun;

static void kernel(uint64_t number) {
  uint64_t id = 0;
  tool.begin_parallel_for(labels[number], 0, &id);
  tool.end_parallel_for(id);
}

static void step(const void *block) {
  static const kp_kokkos_space host = {"Host"};
  tool.push_profile_region("step");
  tool.allocate_data(host, "scratch", block, BLOCK_SIZE);
  kernel(0);
  kernel(1);
  tool.begin_deep_copy(host, "scratch", block, host, "field", labels, BLOCK_SIZE);
  tool.end_deep_copy();
  tool.deallocate_data(host, "scratch", block, BLOCK_SIZE);
  tool.pop_profile_region();
}

static void work(void) {
  uint64_t seed = 1;
  bool wide = strcmp(workload, "wide") == 0;
  errno = EDOM;
  if (strcmp(workload, "mixed") == 0) {
    for (long i = 0; i < events / 10; i++) {
      step(&seed);
    }
  } else {
    for (long i = 0; i < events / 2; i++) {
      kernel(wide ? next_random(&seed) % LABELS : (uint64_t)i % 8);
    }
  }
  CHECK(errno == EDOM);
}

static void *work_on_thread(void *unused) {
  tool.push_profile_region("worker");
  pthread_barrier_wait(&all_begun);
  work();
  tool.pop_profile_region();
  return unused;
}

static void work_on_threads(unsigned count) {
  static pthread_t threads[MAX_THREADS];
  CHECK(count <= MAX_THREADS && pthread_barrier_init(&all_begun, NULL, count) == 0);
  for (unsigned i = 0; i < count; i++) {
    CHECK(pthread_create(&threads[i], NULL, work_on_thread, NULL) == 0);
  }
  for (unsigned i = 0; i < count; i++) {
    pthread_join(threads[i], NULL);
  }
  pthread_barrier_destroy(&all_begun);
}

static long long nanoseconds(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static long peak_kib(void) {
  char text[8192] = "";
  FILE *status = fopen("/proc/self/status", "re");
  CHECK(status && fread(text, 1, sizeof text - 1, status) > 0 && fclose(status) == 0);
  const char *peak = strstr(text, "VmHWM:");
  return peak ? strtol(peak + strlen("VmHWM:"), NULL, 10) : 0;
}

int main(int argc, char **argv) {
  CHECK(argc >= 3);
  workload = argv[1];
  events = strtol(argv[2], NULL, 10);
  for (int i = 0; i < LABELS; i++) {
    snprintf(labels[i], sizeof labels[i], "Solver::apply_preconditioner_%06d", i);
  }
  CHECK(load_tool(getenv("KOKKOS_TOOLS_LIBS"), &tool));
  start_tool(&tool, NULL);
  long long before = nanoseconds(CLOCK_PROCESS_CPUTIME_ID);
  if (argc == 3) {
    work();
  }
  for (long waves = argc > 4 ? strtol(argv[4], NULL, 10) : argc == 4; waves > 0; waves--) {
    work_on_threads((unsigned)strtoul(argv[3], NULL, 10));
  }
  tool.finalize_library();
  printf("{\"cpu_ns\": %lld, \"peak_bytes\": %ld}\n",
         nanoseconds(CLOCK_PROCESS_CPUTIME_ID) - before, peak_kib() * 1024);
  return 0;
}
