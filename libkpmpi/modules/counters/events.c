#include "libkpmpi/modules/counters/events.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

static const struct {
  const char *name;
  kp_perf_event event;
} named_events[] = {
#define HARDWARE(name, config) {name, {PERF_TYPE_HARDWARE, PERF_COUNT_HW_##config}},
#define SOFTWARE(name, config) {name, {PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##config}},
    // clang-format off
    HARDWARE("cycles", CPU_CYCLES)
    HARDWARE("cpu-cycles", CPU_CYCLES)
    HARDWARE("instructions", INSTRUCTIONS)
    HARDWARE("cache-references", CACHE_REFERENCES)
    HARDWARE("cache-misses", CACHE_MISSES)
    HARDWARE("branches", BRANCH_INSTRUCTIONS)
    HARDWARE("branch-instructions", BRANCH_INSTRUCTIONS)
    HARDWARE("branch-misses", BRANCH_MISSES)
    HARDWARE("bus-cycles", BUS_CYCLES)
    HARDWARE("stalled-cycles-frontend", STALLED_CYCLES_FRONTEND)
    HARDWARE("idle-cycles-frontend", STALLED_CYCLES_FRONTEND)
    HARDWARE("stalled-cycles-backend", STALLED_CYCLES_BACKEND)
    HARDWARE("idle-cycles-backend", STALLED_CYCLES_BACKEND)
    HARDWARE("ref-cycles", REF_CPU_CYCLES)
    SOFTWARE("cpu-clock", CPU_CLOCK)
    SOFTWARE("task-clock", TASK_CLOCK)
    SOFTWARE("page-faults", PAGE_FAULTS)
    SOFTWARE("faults", PAGE_FAULTS)
    SOFTWARE("minor-faults", PAGE_FAULTS_MIN)
    SOFTWARE("major-faults", PAGE_FAULTS_MAJ)
    SOFTWARE("context-switches", CONTEXT_SWITCHES)
    SOFTWARE("cs", CONTEXT_SWITCHES)
    SOFTWARE("cpu-migrations", CPU_MIGRATIONS)
    SOFTWARE("migrations", CPU_MIGRATIONS)
    SOFTWARE("alignment-faults", ALIGNMENT_FAULTS)
    SOFTWARE("emulation-faults", EMULATION_FAULTS)
    // clang-format on
};

/* Each list is in the order of the kernel's numbers. */
static bool find_cache_event(const char *name, kp_perf_event *event) {
  static const char *const caches[] = {"L1-dcache-", "L1-icache-", "LLC-", "dTLB-",
                                       "iTLB-",      "branch-",    "node-"};
  static const char *const outcomes[][2] = {
      {"loads", "load-misses"}, {"stores", "store-misses"}, {"prefetches", "prefetch-misses"}};
  for (uint64_t cache = 0; cache < COUNT_OF(caches); cache++) {
    size_t length = strlen(caches[cache]);
    if (strncasecmp(name, caches[cache], length) != 0) {
      continue;
    }
    for (uint64_t operation = 0; operation < COUNT_OF(outcomes); operation++) {
      for (uint64_t missed = 0; missed < 2; missed++) {
        if (strcasecmp(name + length, outcomes[operation][missed]) == 0) {
          *event = (kp_perf_event){PERF_TYPE_HW_CACHE, cache | operation << 8 | missed << 16};
          return true;
        }
      }
    }
  }
  return false;
}

bool kp_perf_event_find(const char *name, kp_perf_event *event) {
  for (size_t i = 0; i < COUNT_OF(named_events); i++) {
    if (strcasecmp(name, named_events[i].name) == 0) {
      *event = named_events[i].event;
      return true;
    }
  }
  size_t digits = name[0] == 'r' ? strspn(name + 1, "0123456789abcdefABCDEF") : 0;
  if (digits > 0 && digits <= 16 && name[1 + digits] == '\0') {
    *event = (kp_perf_event){PERF_TYPE_RAW, strtoull(name + 1, NULL, 16)};
    return true;
  }
  return find_cache_event(name, event);
}

/* Other events are counted in the program's own code alone. That needs no privilege, gives every
 * user the same figures, and leaves out the system calls that read the counters. */
static bool happens_only_in_the_kernel(kp_perf_event event) {
  return event.type == PERF_TYPE_SOFTWARE && (event.config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
                                              event.config == PERF_COUNT_SW_CPU_MIGRATIONS);
}

int kp_perf_event_open(kp_perf_event event, pid_t thread) {
  struct perf_event_attr attributes = {.size = sizeof attributes,
                                       .type = event.type,
                                       .config = event.config,
                                       .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED |
                                                      PERF_FORMAT_TOTAL_TIME_RUNNING,
                                       .exclude_kernel = !happens_only_in_the_kernel(event),
                                       .exclude_hv = 1};
  int file = (int)syscall(SYS_perf_event_open, &attributes, thread, -1, -1, PERF_FLAG_FD_CLOEXEC);
  if (file >= 0 && file <= STDERR_FILENO) {
    /* The program has closed a standard stream, and may count on getting its number back. */
    int high = fcntl(file, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(file);
    return high;
  }
  return file;
}
