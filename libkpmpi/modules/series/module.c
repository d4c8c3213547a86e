/* The run over time: see docs/steps.md. The ticker has a thread of its own, since the thread that
 * takes snapshots may wait for a file system. */
#include "libkpmpi/record/module.h"
#include "libkpmpi/base/futex.h"
#include "libkpmpi/base/worker.h"
#include "libkpmpi/core/options.h"
#include "libkpmpi/core/phase.h"
#include "libkpmpi/modules/series/binning.h"
#include "libkpmpi/modules/series/rows.h"

static pthread_t ticker;
static bool is_on;
static _Atomic uint32_t stop;

static void *tick(void *unused) {
  kp_worker_leave_descriptors();
  while (!atomic_load(&stop) && !kp_has_finished()) {
    uint64_t now = kp_clock_ns(CLOCK_MONOTONIC);
    uint64_t end = kp_binning_end_of_bin();
    if (now < end) {
      kp_sleep_while(&stop, 0, end - now);
    } else if (kp_is_recording()) {
      kp_binning_advance();
    } else {
      /* Other modules are still starting, and declare what the ticker reads. */
      kp_sleep_while(&stop, 0, KP_MILLISECOND);
    }
  }
  return unused;
}

static void start(void) {
  /* These two together are how a user asks for no background thread. */
  bool may_have_thread = kp_options.checkpoint > 0 || kp_options.signals;
  is_on =
      may_have_thread && kp_binning_start() && kp_worker_start(&ticker, "kpmpi-series", tick, NULL);
  if (is_on) {
    kp_series_rows_declare();
  }
}

static void node_added(kp_node *node) {
  if (is_on) {
    kp_binning_note_node(node);
  }
}

static void finish(void) {
  if (is_on) {
    atomic_store(&stop, 1);
    kp_wake(&stop);
    pthread_join(ticker, NULL);
  }
}

const kp_module kp_module_series = {.start = start, .finish = finish, .node_added = node_added};
