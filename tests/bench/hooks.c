/* Nanoseconds that a Kokkos tool spends on a pair of hooks, with the hooks called directly: three
 * regions deep, 35-character labels passed through one reused buffer, best of 7 batches.
 *
 * Usage: hooks LIBRARY WORKLOAD [N]     LIBRARY "clock" gives two bare clock reads in its place.
 *
 *   loop     8 kernels in turn               regions  8 regions in turn
 *   wide     1,024 kernels in random order   threads  `loop` on two threads; prints both
 *   busy     `loop` with a microsecond of work in each kernel, less that work alone
 *   alloc    allocate and free beside N live allocations
 *   ramp     N allocations, each a new peak (one batch)
 *   empty    start and finalize only; prints milliseconds, and the KiB that peak RSS grew by */
#include <pthread.h>
#include <unistd.h>

#include "libkpmpi/base/clock.h"
#include "tests/support/check.h"
#include "tests/support/tool.h"

enum { BATCHES = 7, PAIRS = 200000, LABELS = 1024, LABEL_SIZE = 36, ADDRESS_STEP = 4160 };

static kp_kokkos_hooks tool;
static char labels[LABELS][LABEL_SIZE];
static uint16_t order[PAIRS];
static uint64_t live;
static pthread_barrier_t together;
static volatile uint64_t sink;

uint64_t kp_clock_ns(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (uint64_t)now.tv_sec * KP_SECOND + (uint64_t)now.tv_nsec;
}

static void clock_pairs(void) {
  for (int i = 0; i < PAIRS; i++) {
    uint64_t start = kp_counter();
    sink = kp_counter() - start;
  }
}

static void kernel_pairs(void) {
  char label[LABEL_SIZE];
  for (int i = 0; i < PAIRS; i++) {
    uint64_t id = 0;
    tool.begin_parallel_for(memcpy(label, labels[order[i]], LABEL_SIZE), 0, &id);
    tool.end_parallel_for(id);
  }
}

static void region_pairs(void) {
  char label[LABEL_SIZE];
  for (int i = 0; i < PAIRS; i++) {
    tool.push_profile_region(memcpy(label, labels[order[i]], LABEL_SIZE));
    tool.pop_profile_region();
  }
}

static void *address(uint64_t index) { return (void *)(uintptr_t)((index + 1) * ADDRESS_STEP); }

static void allocation_pairs(void) {
  kp_kokkos_space space = space_named("Host");
  char label[LABEL_SIZE];
  for (uint64_t i = 0; i < PAIRS; i++) {
    memcpy(label, labels[order[i]], LABEL_SIZE);
    tool.allocate_data(space, label, address(live + i % 64), 4096);
    tool.deallocate_data(space, label, address(live + i % 64), 4096);
  }
}

static void ramp(void) {
  kp_kokkos_space space = space_named("Host");
  char label[LABEL_SIZE];
  for (uint64_t i = 0; i < live; i++) {
    tool.allocate_data(space, memcpy(label, labels[i % 8], LABEL_SIZE), address(i), 4096);
  }
}

/* The thread's own processor time, so that other work on the machine is not counted. */
static double best_of(int batches, void (*batch)(void), uint64_t count) {
  uint64_t best = UINT64_MAX;
  for (int i = 0; i < batches; i++) {
    uint64_t start = kp_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    batch();
    uint64_t time = kp_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start;
    best = time < best ? time : best;
  }
  return (double)best / (double)count;
}

enum { BUSY_PAIRS = 1000, BUSY_BATCHES = 100 };

__attribute__((noinline)) static void work(void) {
  uint64_t value = sink;
  for (int i = 0; i < 800; i++) {
    value = value * value + 1;
  }
  sink = value;
}

static void work_alone(void) {
  for (int i = 0; i < BUSY_PAIRS; i++) {
    work();
  }
}

static void busy_kernel_pairs(void) {
  char label[LABEL_SIZE];
  for (int i = 0; i < BUSY_PAIRS; i++) {
    uint64_t id = 0;
    tool.begin_parallel_for(memcpy(label, labels[order[i]], LABEL_SIZE), 0, &id);
    work();
    tool.end_parallel_for(id);
  }
}

/* Only calls of some length go into a histogram, and are followed by the probe of the core. */
static double added_to_busy_kernels(void) {
  double with = 1e9;
  double without = 1e9;
  for (int i = 0; i < BUSY_BATCHES; i++) {
    double one = best_of(1, busy_kernel_pairs, BUSY_PAIRS);
    double other = best_of(1, work_alone, BUSY_PAIRS);
    with = one < with ? one : with;
    without = other < without ? other : without;
  }
  return with - without;
}

static void enter_regions(void) {
  for (int depth = 0; depth < 3; depth++) {
    HOOK(tool, push_profile_region, labels[depth]);
  }
}

static void *second_thread(void *result) {
  enter_regions();
  pthread_barrier_wait(&together);
  *(double *)result = best_of(BATCHES, kernel_pairs, PAIRS);
  return NULL;
}

static void print_two_threads(void) {
  pthread_t other;
  double others = 0;
  pthread_barrier_init(&together, NULL, 2);
  pthread_create(&other, NULL, second_thread, &others);
  pthread_barrier_wait(&together);
  double own = best_of(BATCHES, kernel_pairs, PAIRS);
  pthread_join(other, NULL);
  printf("\n%f %f\n", own, others);
}

static long peak_rss_kib(void) {
  char text[4096] = "";
  FILE *status = fopen("/proc/self/status", "r");
  CHECK(status && fread(text, 1, sizeof text - 1, status) > 0);
  fclose(status);
  return strtol(strstr(text, "VmHWM:") + strlen("VmHWM:"), NULL, 10);
}

static void empty_run(const char *library) {
  /* A Kokkos program has these loaded already. */
  dlopen("libstdc++.so.6", RTLD_NOW | RTLD_GLOBAL);
  long rss = peak_rss_kib();
  uint64_t start = kp_clock_ns(CLOCK_MONOTONIC);
  load_tool(library, &tool);
  start_tool(&tool, NULL);
  HOOK(tool, finalize_library, );
  double milliseconds = (double)(kp_clock_ns(CLOCK_MONOTONIC) - start) / 1e6;
  printf("\n%f %ld\n", milliseconds, peak_rss_kib() - rss);
}

static double measure(const char *workload) {
  if (strcmp(workload, "busy") == 0) {
    return added_to_busy_kernels();
  }
  bool allocates = strcmp(workload, "alloc") == 0 || strcmp(workload, "ramp") == 0;
  if (allocates && !tool.allocate_data) {
    return 0;
  }
  if (allocates) {
    double per_allocation = best_of(1, ramp, live ? live : 1);
    return strcmp(workload, "ramp") == 0 ? per_allocation
                                         : best_of(BATCHES, allocation_pairs, PAIRS);
  }
  return best_of(BATCHES, strcmp(workload, "regions") == 0 ? region_pairs : kernel_pairs, PAIRS);
}

int main(int argc, char **argv) {
  if (argc < 3) {
    fputs("usage: hooks LIBRARY|clock loop|busy|wide|regions|threads|alloc|ramp|empty [N]\n",
          stderr);
    return 2;
  }
  uint64_t seed = 1;
  for (int i = 0; i < LABELS; i++) {
    snprintf(labels[i], LABEL_SIZE, "Application::Solver::kernel_no_%04u", (unsigned)i % 10000);
  }
  for (int i = 0; i < PAIRS; i++) {
    order[i] =
        (uint16_t)(strcmp(argv[2], "wide") == 0 ? next_random(&seed) % LABELS : (uint64_t)i % 8);
  }
  live = argc > 3 ? strtoull(argv[3], NULL, 10) : 0;
  if (strcmp(argv[2], "empty") == 0) {
    empty_run(argv[1]);
  } else if (strcmp(argv[1], "clock") == 0) {
    printf("%f\n", best_of(BATCHES, clock_pairs, PAIRS));
  } else {
    load_tool(argv[1], &tool);
    start_tool(&tool, NULL);
    enter_regions();
    if (strcmp(argv[2], "threads") == 0) {
      print_two_threads();
    } else {
      printf("\n%f\n", measure(argv[2]));
    }
  }
  /* The tools' reports are not what is measured. */
  fflush(stdout);
  _exit(0);
}
