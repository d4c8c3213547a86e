#include "kpreport/base/workers.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "kpreport/base/memory.h"

enum { MAX_THREADS = 64, BAR_WIDTH = 24, QUIET_MS = 1000, REDRAW_MS = 100 };

typedef struct {
  const char *activity;
  size_t count;
  void (*job)(void *, size_t);
  void (*finish)(void *, size_t); /* or NULL */
  void *context;
  atomic_size_t next;
  atomic_size_t done;
  atomic_bool out_of_memory;
  pthread_mutex_t lock;
  pthread_cond_t turn_taken;
} batch;

typedef struct {
  void (*function)(void *, size_t);
  void *context;
  size_t index;
} step;

/* Batches may nest or run side by side; the first has the bar. */
static atomic_flag bar_taken = ATOMIC_FLAG_INIT;

static long milliseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void call_step(void *context) {
  const step *call = context;
  call->function(call->context, call->index);
}

static void run_step(batch *jobs, void (*function)(void *, size_t), size_t index) {
  step call = {function, jobs->context, index};
  if (!jobs->out_of_memory && !kp_catch_out_of_memory(call_step, &call)) {
    jobs->out_of_memory = true;
  }
}

static void finish_in_turn(batch *jobs, size_t index) {
  pthread_mutex_lock(&jobs->lock);
  while (jobs->done != index) {
    pthread_cond_wait(&jobs->turn_taken, &jobs->lock);
  }
  run_step(jobs, jobs->finish, index);
  jobs->done++;
  pthread_cond_broadcast(&jobs->turn_taken);
  pthread_mutex_unlock(&jobs->lock);
}

static bool run_next(batch *jobs) {
  size_t index = jobs->next++;
  if (index >= jobs->count) {
    return false;
  }
  run_step(jobs, jobs->job, index);
  if (jobs->finish) {
    finish_in_turn(jobs, index);
  } else {
    jobs->done++;
  }
  return true;
}

static void *work(void *jobs) {
  while (run_next(jobs)) {
  }
  return NULL;
}

static void draw_bar(const batch *jobs) {
  size_t done = jobs->done;
  char bar[BAR_WIDTH + 1] = "";
  memset(bar, '#', done * BAR_WIDTH / jobs->count);
  fprintf(stderr, "\rkpreport: %s [%-*s] %zu%%\033[K\r", jobs->activity, BAR_WIDTH, bar,
          done * 100 / jobs->count);
}

/* The quiet second counts from the first batch, since the user has waited since then. */
static void work_with_bar(batch *jobs) {
  static long next_draw;
  if (next_draw == 0) {
    next_draw = milliseconds() + QUIET_MS;
  }
  bool drawn = false;
  while (run_next(jobs)) {
    if (milliseconds() >= next_draw) {
      draw_bar(jobs);
      drawn = true;
      next_draw = milliseconds() + REDRAW_MS;
    }
  }
  if (drawn) {
    fputs("\r\033[K", stderr);
  }
}

static size_t core_count(void) {
  cpu_set_t cores;
  long count = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores)
                                                               : sysconf(_SC_NPROCESSORS_ONLN);
  return count > MAX_THREADS ? MAX_THREADS : (size_t)count;
}

void kp_run_jobs(const char *activity, size_t count, void (*job)(void *context, size_t index),
                 void (*finish)(void *context, size_t index), void *context) {
  batch jobs = {.activity = activity,
                .count = count,
                .job = job,
                .finish = finish,
                .context = context,
                .lock = PTHREAD_MUTEX_INITIALIZER,
                .turn_taken = PTHREAD_COND_INITIALIZER};
  pthread_t threads[MAX_THREADS];
  size_t wanted = core_count();
  size_t started = 0;
  while (started + 1 < wanted && started + 1 < count &&
         pthread_create(&threads[started], NULL, work, &jobs) == 0) {
    started++;
  }
  const char *terminal = getenv("TERM");
  if (activity && isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0) &&
      !atomic_flag_test_and_set(&bar_taken)) {
    work_with_bar(&jobs);
    atomic_flag_clear(&bar_taken);
  } else {
    work(&jobs);
  }
  while (started > 0) {
    pthread_join(threads[--started], NULL);
  }
  kp_check_memory(!jobs.out_of_memory);
}
