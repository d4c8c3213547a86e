/* METRICS: keeps one file for each host up to date for Prometheus, and removes it at the end. */
#include "libkpmpi/record/module.h"

#include <errno.h>

#include "libkpmpi/base/pages.h"
#include "libkpmpi/base/phrase.h"
#include "libkpmpi/base/say.h"
#include "libkpmpi/core/identity.h"
#include "libkpmpi/core/options.h"
#include "libkpmpi/modules/prometheus/text_file.h"
#include "libkpmpi/save/checkpoint.h"
#include "libkpmpi/save/host_board.h"

#define PERIOD (2 * KP_SECOND)
/* By then the run has its name, and most programs have started MPI. */
#define FIRST_ROUND_AFTER (1200 * KP_MILLISECOND)

static kp_host_figures *_Atomic host;
static bool is_on_board;
static uint64_t round_published;

static void complain(void) {
  static bool has_complained;
  char text[1024];
  kp_phrase line = kp_phrase_in(text, sizeof text);
  kp_phrase_add(&line, "cannot write to KPMPI_METRICS=");
  kp_phrase_add(&line, kp_options.metrics);
  kp_phrase_add(&line, ": ");
  kp_phrase_add(&line, kp_error_text(errno));
  if (!has_complained && kp_self()->rank == 0) {
    kp_say_text(text);
  }
  has_complained = true;
}

static void leave_host(void) {
  if (host && kp_figures_leave()) {
    kp_text_file_remove();
  }
  host = NULL;
}

/* Ranks share their figures once MPI is up. A rank that has no board keeps a file of its own. */
static void join_host(void) {
  kp_host_figures *figures = NULL;
  if (!is_on_board && kp_board_roll()) {
    is_on_board = true;
    leave_host();
    figures = kp_board_share_memory(sizeof *figures);
  } else if (!host && !is_on_board) {
    figures = kp_pages_take(sizeof *figures);
  }
  if (figures) {
    kp_figures_join(figures);
    host = figures;
  }
}

static void write_if_first(uint64_t round) {
  uint64_t previous = atomic_exchange(&host->round_written, round);
  if (previous == 0) {
    kp_text_file_remove_stale();
  }
  if (previous != round && !kp_text_file_write(host)) {
    complain();
  }
}

/* All ranks publish at the first wake of a round, and one of them writes at its next. */
static uint64_t keep_file(uint64_t now) {
  if (now < kp_clock_origin().monotonic_ns + FIRST_ROUND_AFTER) {
    return KP_ANY_TIME;
  }
  join_host();
  uint64_t round = kp_clock_ns(CLOCK_REALTIME) / PERIOD;
  if (host && round != round_published) {
    kp_figures_publish();
    round_published = round;
  } else if (host) {
    write_if_first(round);
  }
  return KP_ANY_TIME;
}

static void start(void) {
  if (!kp_options.metrics[0] || kp_self()->is_child) {
    return;
  }
  if (kp_text_file_prepare(kp_options.metrics)) {
    kp_checkpoint_add_task(keep_file);
  } else {
    complain();
  }
}

/* The rank is probably about to die. If it lives on, the next round writes the file again. */
static void flush(bool in_signal) {
  if (in_signal && host) {
    host->round_written = kp_clock_ns(CLOCK_REALTIME) / PERIOD;
    kp_text_file_remove();
  }
}

const kp_module kp_module_prometheus = {.start = start, .finish = leave_host, .flush = flush};
