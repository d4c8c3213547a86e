#include "libkpmpi/save/checkpoint.h"

#include <stdlib.h>

#include "libkpmpi/base/futex.h"
#include "libkpmpi/base/worker.h"
#include "libkpmpi/core/identity.h"
#include "libkpmpi/core/options.h"
#include "libkpmpi/record/memory.h"
#include "libkpmpi/record/modules.h"
#include "libkpmpi/record/process.h"
#include "libkpmpi/save/dying.h"
#include "libkpmpi/save/files.h"
#include "libkpmpi/save/snapshot.h"

#define MEMORY_POLL (200 * KP_MILLISECOND)
#define SHORTEST_INTERVAL (10 * KP_MILLISECOND)
#define GROWTH_GAP KP_SECOND
#define STAGGER_PER_RANK (2 * KP_MILLISECOND)
#define LONGEST_STAGGER (10 * KP_SECOND)
enum { LEAST_GROWTH = 64000000, SIGNAL_WAIT_MS = 100, GAP_PER_COST = 20 };

enum { STOP = 1, SIGNAL_SAVE = 2 };

static pthread_t thread;
static atomic_bool running;
static _Atomic uint32_t requests;
static struct {
  atomic_bool taken;
  kp_state state;
  const kp_node *position;
  bool speak;
} signal_save;

typedef struct {
  uint64_t interval;
  uint64_t next_due;    /* on the real-time clock, which ranks share */
  uint64_t next_growth; /* no snapshot for growth before this, on the monotonic clock */
  uint64_t rss;         /* at the last snapshot */
  uint64_t views;
  kp_staged staged;
} schedule;

static schedule plan;

static void request(uint32_t what) {
  atomic_fetch_or(&requests, what);
  kp_wake(&requests);
}

/* Sleeps that long, or until a request comes. */
static void rest(uint64_t nanoseconds) { kp_sleep_while(&requests, 0, nanoseconds); }

static bool has_grown(uint64_t now, uint64_t before) {
  return now >= before + LEAST_GROWTH && now >= before + before / 10;
}

/* All ranks pause for the snapshot together, which costs a job in lockstep that pause only once.
 * The writes are spread out to spare the file system. */
static void take_snapshot(bool staggered) {
  uint64_t began = kp_clock_ns(CLOCK_MONOTONIC);
  plan.rss = kp_process_rss();
  plan.views = kp_memory_live_bytes();
  kp_modules_flush(false);
  if (staggered && kp_files_stage(&plan.staged, KP_STATE_CHECKPOINT)) {
    uint64_t window = kp_self()->size * STAGGER_PER_RANK;
    window = window < plan.interval / 2 ? window : plan.interval / 2;
    window = window < LONGEST_STAGGER ? window : LONGEST_STAGGER;
    uint64_t delay = window / kp_self()->size * kp_self()->rank;
    rest(delay);
    began += delay;
    if (!atomic_load(&requests)) {
      kp_files_save_staged(&plan.staged);
    }
  } else {
    kp_files_save(KP_STATE_CHECKPOINT, kp_snapshot_position(), -1);
  }
  uint64_t now = kp_clock_ns(CLOCK_MONOTONIC);
  uint64_t gap = now > began ? (now - began) * GAP_PER_COST : 0;
  plan.next_growth = now + (gap > GROWTH_GAP ? gap : GROWTH_GAP);
}

static uint64_t next_multiple(uint64_t time, uint64_t step) { return (time / step + 1) * step; }

static void keep_schedule(void) {
  bool takes_part = kp_files_per_rank() || kp_self()->first_on_host;
  uint64_t now = kp_clock_ns(CLOCK_REALTIME);
  if (now >= plan.next_due || plan.next_due - now > 2 * plan.interval) {
    if (takes_part) {
      take_snapshot(kp_self()->size > 1);
    }
    plan.next_due = next_multiple(kp_clock_ns(CLOCK_REALTIME), plan.interval);
  } else if (takes_part && kp_clock_ns(CLOCK_MONOTONIC) >= plan.next_growth &&
             (has_grown(kp_process_rss(), plan.rss) ||
              has_grown(kp_memory_live_bytes(), plan.views))) {
    take_snapshot(false);
  }
}

static uint64_t time_to_next_look(void) {
  uint64_t now = kp_clock_ns(CLOCK_REALTIME);
  uint64_t next = next_multiple(now, MEMORY_POLL);
  next = plan.next_due < next ? plan.next_due : next;
  return !plan.interval ? 3600 * KP_SECOND : next > now ? next - now : 0;
}

static void *work(void *unused) {
  for (uint32_t asked = 0; !(asked & STOP);) {
    rest(time_to_next_look());
    asked = atomic_fetch_and(&requests, STOP);
    if (asked & SIGNAL_SAVE) {
      kp_save_dying(signal_save.state, signal_save.position, signal_save.speak);
      atomic_store(&signal_save.taken, false);
    } else if (!asked && plan.interval) {
      keep_schedule();
    }
  }
  free(plan.staged.bytes.data);
  return unused;
}

void kp_checkpoint_start(void) {
  if (kp_options.checkpoint > 0) {
    plan.interval = (uint64_t)(kp_options.checkpoint * 1e9);
    plan.interval = plan.interval > SHORTEST_INTERVAL ? plan.interval : SHORTEST_INTERVAL;
    plan.next_due = next_multiple(kp_clock_ns(CLOCK_REALTIME) + plan.interval / 10, plan.interval);
    plan.rss = kp_process_rss();
  }
  if (plan.interval || kp_options.signals) {
    atomic_store(&running, kp_worker_start(&thread, "kpmpi-snapshot", work, NULL));
  }
}

void kp_checkpoint_stop(void) {
  if (atomic_exchange(&running, false)) {
    request(STOP);
    pthread_join(thread, NULL);
  }
}

bool kp_checkpoint_save_for_signal(kp_state state, const kp_node *position, bool speak) {
  if (!atomic_load(&running)) {
    return false;
  }
  if (!atomic_exchange(&signal_save.taken, true)) {
    signal_save.state = state;
    signal_save.position = position;
    signal_save.speak = speak;
    request(SIGNAL_SAVE);
  }
  uint64_t deadline = kp_clock_ns(CLOCK_MONOTONIC) + SIGNAL_WAIT_MS * KP_MILLISECOND;
  while (atomic_load(&signal_save.taken) && kp_clock_ns(CLOCK_MONOTONIC) < deadline) {
    kp_nap(200000);
  }
  return true;
}
