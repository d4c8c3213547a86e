#include "libkpmpi/modules/noise/scheduler.h"

#include <stdio.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "libkpmpi/base/clock.h"
#include "libkpmpi/base/small_file.h"
#include "libkpmpi/record/facts.h"

enum { CPU, PREEMPTIONS, CORE_WAIT, FIGURE_COUNT };

static kp_metric metrics[FIGURE_COUNT];
static uint64_t at_start[FIGURE_COUNT];
static char schedstat_path[64];

static void measure(uint64_t figures[FIGURE_COUNT]) {
  struct rusage usage = {0};
  char schedstat[128];
  getrusage(RUSAGE_SELF, &usage);
  kp_read_small_file(schedstat_path, schedstat, sizeof schedstat);
  figures[CPU] = kp_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
  figures[PREEMPTIONS] = (uint64_t)usage.ru_nivcsw;
  figures[CORE_WAIT] = kp_number_after(schedstat, " ");
}

void kp_scheduler_start(void) {
  metrics[CPU] = kp_declare_rank_metric("cpu", KP_UNIT_NS);
  metrics[PREEMPTIONS] = kp_declare_rank_metric("preemptions", KP_UNIT_COUNT);
  metrics[CORE_WAIT] = kp_declare_rank_metric("core_wait", KP_UNIT_NS);
  snprintf(schedstat_path, sizeof schedstat_path, "/proc/self/task/%ld/schedstat",
           syscall(SYS_gettid));
  measure(at_start);
}

void kp_scheduler_publish(void) {
  uint64_t now[FIGURE_COUNT];
  measure(now);
  for (int i = 0; i < FIGURE_COUNT; i++) {
    if (now[i] > at_start[i]) {
      kp_fact_set(metrics[i], now[i] - at_start[i]);
    }
  }
}
