/* Notices that the rank has made no progress for STALL seconds. It then saves, has the other ranks
 * save, and prints one line for the whole job. It never touches the program. */
#include "libkpmpi/record/module.h"

#include <sys/param.h>

#include "formats/kpt/run_folder.h"
#include "libkpmpi/base/phrase.h"
#include "libkpmpi/base/say.h"
#include "libkpmpi/core/identity.h"
#include "libkpmpi/core/options.h"
#include "libkpmpi/modules/stall/account.h"
#include "libkpmpi/modules/stall/progress.h"
#include "libkpmpi/modules/stall/stall.h"
#include "libkpmpi/record/pause.h"
#include "libkpmpi/save/checkpoint.h"
#include "libkpmpi/save/files.h"
#include "libkpmpi/save/host_board.h"
#include "libkpmpi/save/requests.h"

#define NEVER UINT64_MAX
#define LONGEST_CHECK_INTERVAL (2 * KP_SECOND)
/* A longer gap between two wakes means that the job was suspended, which is no stall. */
#define LONGEST_WAKE_GAP KP_SECOND
/* Ranks that stall within this time, or within STALL, share one line. */
#define SHORTEST_EPISODE (10 * KP_SECOND)
#define TIME_TO_SAVE (800 * KP_MILLISECOND)
/* Checks are this far apart for each node, which keeps them under a thousandth of the time. */
enum { CHECK_INTERVAL_PER_NODE_NS = 100000 };

/* Only the snapshot thread uses this. Times are on the monotonic clock. */
static struct {
  uint64_t limit; /* STALL */
  uint64_t last_wake;
  uint64_t next_check;
  kp_progress progress;
  uint64_t still_for;
  bool is_stalled;
  const kp_node *place;
  /* A program with long kernels stalls again and again, so the next line needs a longer stall. */
  uint64_t speaks_after;
  bool has_announced;
  uint64_t time_to_speak;
  uint64_t time_to_withdraw;
} watch = {.time_to_speak = NEVER, .time_to_withdraw = NEVER};

uint64_t kp_stalled_ns(void) { return watch.is_stalled ? watch.still_for : 0; }

static uint64_t check_interval(void) {
  return MAX(MIN(watch.limit / 8, LONGEST_CHECK_INTERVAL),
             (uint64_t)kp_node_count() * CHECK_INTERVAL_PER_NODE_NS);
}

static void say_stalled(void) {
  char text[900];
  char path[400];
  kp_phrase line = kp_phrase_in(text, sizeof text);
  kp_node_describe(watch.place, path, sizeof path);
  kp_phrase_add(&line, "rank ");
  kp_phrase_number(&line, kp_self()->rank, 10);
  kp_phrase_add(&line, " stalled: no progress for ");
  bool is_short = watch.speaks_after < 10 * KP_SECOND && watch.speaks_after % KP_SECOND > 0;
  kp_phrase_number(&line, watch.speaks_after / (is_short ? KP_MILLISECOND : KP_SECOND), 10);
  kp_phrase_add(&line, is_short ? " ms" : " s");
  kp_phrase_add(&line, watch.place->parent ? " in " : " outside any region");
  kp_phrase_add(&line, path);
  kp_phrase_add(&line, "; the job is left running, and kpreport info ");
  kp_phrase_add(&line, kp_files_folder());
  kp_phrase_add(&line, " says what it waits for");
  kp_say_text(text);
}

/* The line sends the user to the profile, so it waits until the other ranks have saved. */
static uint64_t time_for_other_ranks(void) {
  const kp_host_roll *host = kp_board_roll();
  if (kp_self()->size == 1) {
    return 0;
  }
  bool spans_hosts = !host || host->joined < kp_self()->size;
  return TIME_TO_SAVE + MAX(check_interval(), spans_hosts * KP_LOOK_INTERVAL_SECONDS * KP_SECOND);
}

static void announce(uint64_t now) {
  watch.has_announced = true;
  if (watch.time_to_withdraw != NEVER) {
    return;
  }
  if (kp_requests_announce_stall()) {
    watch.time_to_speak = now + time_for_other_ranks();
  }
  watch.time_to_withdraw = now + MAX(watch.limit, SHORTEST_EPISODE);
}

static void end_stall(void) {
  watch.is_stalled = watch.has_announced = false;
  kp_account_close();
  kp_checkpoint_save_now();
}

static void check(void) {
  static uint64_t longest_stall;
  kp_progress before = watch.progress;
  watch.progress = kp_progress_now();
  if (kp_is_paused() || kp_has_progressed(before, watch.progress)) {
    if (watch.is_stalled) {
      longest_stall = MAX(longest_stall, watch.still_for);
      end_stall();
    }
    watch.still_for = 0;
  } else if (!watch.is_stalled && watch.still_for >= watch.limit) {
    watch.is_stalled = true;
    watch.speaks_after = MAX(watch.limit, 2 * longest_stall);
    watch.place = kp_account_open(watch.still_for, watch.progress.polls != before.polls);
    kp_checkpoint_save_now();
  }
}

static uint64_t watch_progress(uint64_t now) {
  watch.still_for += watch.last_wake ? MIN(now - watch.last_wake, LONGEST_WAKE_GAP) : 0;
  watch.last_wake = now;
  if (now >= watch.next_check) {
    check();
    watch.next_check = now + check_interval();
  }
  if (watch.is_stalled && !watch.has_announced && watch.still_for >= watch.speaks_after) {
    announce(now);
  }
  if (now >= watch.time_to_speak) {
    watch.time_to_speak = NEVER;
    say_stalled();
  }
  if (now >= watch.time_to_withdraw) {
    watch.time_to_withdraw = NEVER;
    kp_requests_withdraw_stall();
  }
  return KP_ANY_TIME;
}

static void start(void) {
  if (kp_options.stall > 0 && (kp_options.checkpoint > 0 || kp_options.signals)) {
    watch.limit = (uint64_t)(MIN(kp_options.stall, 1e9) * 1e9);
    kp_checkpoint_add_task(watch_progress);
  }
}

const kp_module kp_module_stall = {.start = start, .finish = kp_requests_withdraw_stall};
