#include "libkpmpi/modules/counters/thread_counters.h"

#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "libkpmpi/base/clock.h"
#include "libkpmpi/base/pages.h"
#include "libkpmpi/base/small_file.h"
#include "libkpmpi/record/facts.h"
#include "libkpmpi/save/disk.h"

#define SEARCH_INTERVAL (100 * KP_MILLISECOND)
enum { MAX_WORKERS = 1024 };

typedef struct {
  int file; /* or -1 */
  uint64_t id;
  kp_counter_reading last;
} counter;

typedef struct {
  _Atomic pid_t thread;
  atomic_bool reads_its_own; /* a worker that has since called a hook, or one of kpmpi's threads */
  bool is_running;
  counter counters[KP_MAX_COUNTERS];
} counter_set;

static const kp_perf_event *events;
static uint32_t event_count;
static _Atomic int64_t descriptors_left;

/* Only the main thread changes these, apart from `reads_its_own`. */
static counter_set *workers;
static _Atomic uint32_t worker_count;
static pid_t main_thread;
static uint64_t next_search;

/* The threads that have called a hook, so that the search does not take them for workers. */
static _Atomic pid_t callers[MAX_WORKERS];

static pid_t own_thread(void) { return (pid_t)syscall(SYS_gettid); }

static void warn_of_missed_events(void) {
  static atomic_bool warned;
  kp_fact_limit(&warned, NULL, "counters-incomplete",
                "the counts are too low: some thread's counters could not be opened, or the "
                "program closed them; ask for fewer events, or raise ulimit -n");
}

static void open_set(counter_set *set, pid_t thread) {
  set->thread = thread;
  for (uint32_t i = 0; i < event_count; i++) {
    counter *opened = &set->counters[i];
    *opened = (counter){.file = -1};
    if (descriptors_left > 0 && !set->reads_its_own) {
      opened->file = kp_perf_event_open(events[i], thread);
    }
    if (opened->file >= 0) {
      descriptors_left--;
      ioctl(opened->file, PERF_EVENT_IOC_ID, &opened->id);
    } else if (!set->reads_its_own && syscall(SYS_tgkill, getpid(), thread, 0) == 0) {
      warn_of_missed_events();
    }
  }
}

/* A program may close all descriptors, and the number may then be that of one of its files. */
static bool is_still_ours(const counter *open) {
  uint64_t id = 0;
  return ioctl(open->file, PERF_EVENT_IOC_ID, &id) == 0 && id == open->id;
}

static void close_set(counter_set *set) {
  for (uint32_t i = 0; i < event_count; i++) {
    if (set->counters[i].file >= 0 && is_still_ours(&set->counters[i])) {
      close(set->counters[i].file);
      descriptors_left++;
    }
    set->counters[i].file = -1;
  }
}

static void add_growth(counter_set *set, kp_counter_reading growth[KP_MAX_COUNTERS]) {
  for (uint32_t i = 0; i < event_count; i++) {
    counter *open = &set->counters[i];
    kp_counter_reading now;
    if (open->file < 0) {
      continue;
    }
    if (!is_still_ours(open) || read(open->file, &now, sizeof now) != sizeof now) {
      open->file = -1;
      warn_of_missed_events();
      continue;
    }
    growth[i].count += now.count - open->last.count;
    growth[i].wanted_ns += now.wanted_ns - open->last.wanted_ns;
    growth[i].counted_ns += now.counted_ns - open->last.counted_ns;
    open->last = now;
  }
}

static counter_set *find_worker(pid_t thread) {
  for (uint32_t i = 0; i < worker_count; i++) {
    if (workers[i].thread == thread) {
      return &workers[i];
    }
  }
  return NULL;
}

static bool is_a_worker(pid_t thread) {
  for (size_t i = 0; i < MAX_WORKERS && callers[i]; i++) {
    if (callers[i] == thread) {
      return false;
    }
  }
  char path[64];
  char name[32];
  snprintf(path, sizeof path, "/proc/self/task/%d/comm", thread);
  kp_read_small_file(path, name, sizeof name);
  return strncmp(name, "kpmpi-", strlen("kpmpi-")) != 0;
}

static void note_running_thread(const char *name, void *unused) {
  (void)unused;
  pid_t thread = (pid_t)strtol(name, NULL, 10);
  counter_set *worker = find_worker(thread);
  if (!worker && thread != main_thread) {
    worker = find_worker(0);
    if (!worker && worker_count == MAX_WORKERS) {
      warn_of_missed_events();
      return;
    }
    worker = worker ? worker : &workers[worker_count++];
    worker->reads_its_own = !is_a_worker(thread);
    open_set(worker, thread);
  }
  if (worker) {
    worker->is_running = true;
  }
}

/* Takes in the threads that have started, and lets go of those that have ended. */
static void search_for_workers(void) {
  next_search = kp_clock_ns(CLOCK_MONOTONIC) + SEARCH_INTERVAL;
  if (!workers || !kp_disk_list("/proc/self/task", note_running_thread, NULL)) {
    return;
  }
  for (uint32_t i = 0; i < worker_count; i++) {
    if (!workers[i].is_running) {
      close_set(&workers[i]);
      workers[i].thread = 0;
    }
    workers[i].is_running = false;
  }
}

void kp_thread_counters_start(const kp_perf_event *wanted, uint32_t count) {
  struct rlimit limit = {0};
  getrlimit(RLIMIT_NOFILE, &limit);
  /* The rest are the program's. */
  descriptors_left = (int64_t)(limit.rlim_cur / 4);
  events = wanted;
  event_count = count;
  main_thread = own_thread();
  workers = kp_pages_reserve(MAX_WORKERS * sizeof *workers);
}

/* A thread that has ended passes its state, and so its place among the callers, to the next. */
typedef struct {
  counter_set set;
  uint32_t place;
} caller;

static caller *caller_of(void **state) {
  static _Atomic uint32_t caller_count;
  pid_t thread = own_thread();
  caller *own = *state;
  if (own && own->set.thread == thread) {
    return own;
  }
  if (own) {
    close_set(&own->set);
  } else if (caller_count < MAX_WORKERS && (own = kp_keep(sizeof *own, _Alignof(caller)))) {
    own->place = caller_count++ % MAX_WORKERS;
  } else {
    warn_of_missed_events();
    return NULL;
  }
  callers[own->place] = thread;
  counter_set *as_worker = find_worker(thread);
  if (as_worker) {
    as_worker->reads_its_own = true;
  }
  open_set(&own->set, thread);
  *state = own;
  return own;
}

void kp_thread_counters_read(void **state, bool is_main_thread,
                             kp_counter_reading growth[KP_MAX_COUNTERS]) {
  memset(growth, 0, KP_MAX_COUNTERS * sizeof *growth);
  caller *own = caller_of(state);
  if (own) {
    add_growth(&own->set, growth);
  }
  if (!is_main_thread) {
    return;
  }
  for (uint32_t i = 0; i < worker_count; i++) {
    if (workers[i].reads_its_own) {
      close_set(&workers[i]);
    }
    add_growth(&workers[i], growth);
  }
  if (kp_clock_ns(CLOCK_MONOTONIC) >= next_search) {
    search_for_workers();
  }
}
