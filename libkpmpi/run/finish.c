/* One rule holds throughout: a launcher may kill any rank as soon as another has exited, so a
 * profile that is not yet in merged.kpt is put into a file before it is handed to another rank. */
#include "libkpmpi/run/finish.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include "analysis/run_facts.h"
#include "analysis/waits/resolve.h"
#include "formats/kpt/decode.h"
#include "libkpmpi/base/clock.h"
#include "libkpmpi/base/futex.h"
#include "libkpmpi/base/pages.h"
#include "libkpmpi/base/say.h"
#include "libkpmpi/base/worker.h"
#include "libkpmpi/core/identity.h"
#include "libkpmpi/core/launcher.h"
#include "libkpmpi/core/options.h"
#include "libkpmpi/core/phase.h"
#include "libkpmpi/record/modules.h"
#include "libkpmpi/run/last_out.h"
#include "libkpmpi/run/report.h"
#include "libkpmpi/save/checkpoint.h"
#include "libkpmpi/save/dying.h"
#include "libkpmpi/save/files.h"
#include "libkpmpi/save/folders.h"
#include "libkpmpi/save/host_board.h"
#include "libkpmpi/save/host_files.h"
#include "libkpmpi/save/partial_run.h"
#include "libkpmpi/save/signals.h"
#include "libkpmpi/save/store.h"

enum {
  RESERVE_SIZE = 2 << 20,
  /* In larger jobs, ranks whose MPI never started look for a board, to spare the file system. */
  MAX_RANKS_WITHOUT_BOARD = 1024,
  /* In the reduction too, rank 0 merges this many by itself. */
  MAX_RANKS_MERGED_ON_HOST = 8,
  LAST_WRITE_WAIT_MS = 1000,
};
/* MPI_Finalize is busy at first, and the tool's thread should not take its core then. */
#define HEAD_START_OF_MPI (5 * KP_MILLISECOND)

static void *reserve;
static kp_reduction_outcome reduction = KP_NOT_REDUCED;
static bool kokkos_ended;
static bool mpi_is_ending; /* MPI_Finalize has been entered, and at exit that means finished */
static bool mpi_ended;
static bool expects_mpi_end;
static uint64_t last_seen_in_mpi; /* in MPI_Finalize after the roll call, on the monotonic clock */
static bool worked_long_after_mpi;

/* The rank's last profile, and whether its own file or its host's holds that. */
static kp_staged last;
static kp_state last_state;
static bool last_is_saved;
static bool last_is_on_board;

/* Of the thread that ends the run during MPI_Finalize. While it is busy, all of the above is its.
 */
enum { IDLE, BUSY, AWAITED };
static _Atomic uint32_t ending_thread;

static void await_ending_thread(void) {
  uint32_t busy = BUSY;
  if (atomic_compare_exchange_strong(&ending_thread, &busy, AWAITED)) {
    kp_wake(&ending_thread);
  }
  while (atomic_load(&ending_thread) != IDLE) {
    kp_sleep_while(&ending_thread, AWAITED, KP_SECOND);
  }
}

/* A new thread's heap reserves much address space, which MPI_Finalize might then lack. */
static bool has_unlimited_address_space(void) {
  struct rlimit limit;
  return getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur == RLIM_INFINITY;
}

/* The rank needs a file of its own and the signal handlers, in case it dies meanwhile. */
static bool may_be_merged_on_host(void) {
  const kp_host_roll *host = kp_board_roll();
  return host && host->joined == kp_self()->size && kp_self()->size <= MAX_RANKS_MERGED_ON_HOST &&
         kokkos_ended && !mpi_ended && reduction == KP_NOT_REDUCED && kp_options.reduce &&
         kp_options.signals && !kp_options.timeline && kp_files_per_rank() &&
         has_unlimited_address_space();
}

void kp_finish_prepare(void) { reserve = kp_pages_reserve(RESERVE_SIZE); }

static void save_last(void) {
  if (!last_is_saved || kp_files_misplaced()) {
    last_is_saved =
        last.bytes.size ? kp_files_save_staged(&last) : kp_files_save(last_state, NULL, -1);
  }
}

/* If this fails, the file stays as it is. */
static void deflate_last(void) {
  if (last.is_hurried) {
    last.is_hurried = false;
    last_is_saved |= last.bytes.size && kp_files_save_staged(&last);
  }
}

/* The same bytes go to the rank's file and into the merge, so the two agree. */
static void take_last(kp_state state) {
  if (reserve) {
    munmap(reserve, RESERVE_SIZE);
    reserve = NULL;
  }
  last_state = state;
  kp_files_stage(&last, state);
  last.is_hurried = may_be_merged_on_host();
  last_is_saved = false;
  if (kp_files_per_rank()) {
    save_last();
  }
}

/* For a profile that is about to be merged through files. */
static void save_until_merged(void) {
  bool keeps_own_file = kp_files_per_rank() || !kp_options.reduce || !last.bytes.size;
  if (!keeps_own_file && !last_is_saved && kp_host_save_profile(&last)) {
    last_is_saved = true;
    kp_files_withdraw();
  }
  save_last();
}

static bool leave_on_board(void) {
  last_is_on_board = last_is_on_board || kp_board_leave_profile(&last.bytes);
  return last_is_on_board;
}

/* For a profile that merged.kpt holds. */
static void keep_rank_file_if_wanted(void) {
  if (kp_files_per_rank()) {
    save_last();
  } else {
    kp_files_withdraw();
  }
}

/* A child process is no part of what the user asked to see. */
static void sum_up(const kp_profile *profile, bool is_in_a_file) {
  if (kp_self()->is_child) {
    return;
  }
  if (profile) {
    kp_report_run(profile, is_in_a_file ? kp_files_folder() : NULL);
  } else if (kp_options.reduce || kp_options.summary != KP_SUMMARY_NONE) {
    kp_say("there is no summary and no " KP_MERGED_FILE
           ", since memory or /dev/shm ran out; kpreport top-down %s reads the ranks' files",
           kp_files_folder());
  }
}

static void end_alone(bool speak) {
  kp_error error;
  kp_profile *profile = NULL;
  if (last.bytes.size) {
    profile = kp_profile_decode_whole(last.bytes.data, last.bytes.size, NULL, &error);
  }
  bool written = profile && kp_resolve_waits(profile) && kp_files_write_merged(profile);
  if (written) {
    keep_rank_file_if_wanted();
  } else {
    save_last();
  }
  if (speak) {
    sum_up(profile, written || last_is_saved);
  }
  kp_profile_free(profile);
}

/* Returns whether merged.kpt has been written. */
static bool write_whole(const kp_part *part) {
  kp_profile *profile = part->profile;
  bool may_gain_ranks = profile->head.ranks < profile->head.run_ranks;
  bool has_some_ranks = may_gain_ranks && !part->may_lack_hosts;
  if (has_some_ranks) {
    kp_put(profile, KP_RUN_FLAGS, 0, KP_RUN_SOME_RANKS);
  }
  /* A rank that comes late is added to this file, and waiting is worked out once, for all ranks. */
  bool written = (may_gain_ranks || kp_resolve_waits(profile)) && kp_options.reduce &&
                 kp_files_write_merged(profile);
  if (may_gain_ranks) {
    kp_resolve_waits(profile);
  }
  if (written && !kp_files_per_rank()) {
    kp_host_remove_all_files();
  }
  if (has_some_ranks) {
    kp_profile_warn(profile, KP_SOME_RANKS_CODE, KP_SOME_RANKS_MESSAGE);
  } else if (part->may_lack_hosts) {
    kp_profile_warn(profile, KP_MISSING_RANKS_CODE, "the other hosts left no sign");
    kp_say("the other hosts left no sign in %s: either they do not share that folder, or their "
           "ranks did not use Kokkos",
           kp_files_folder());
  }
  return written;
}

/* For the last rank of the job, or of a host that cannot reach the others. After an early reduction
 * there has been a summary already, which stands unless it missed much of the run. */
static void conclude(kp_departure departure, const kp_part *part) {
  kp_profile *profile = part->profile;
  bool is_in_a_file = last_is_saved;
  if (profile && departure == KP_LAST_OF_JOB && profile->head.ranks == part->ranks) {
    is_in_a_file |= write_whole(part);
  } else if (profile) {
    kp_profile_warn(profile, KP_MISSING_RANKS_CODE,
                    "the other ranks' profiles are in files of their own");
  }
  bool speaks = departure == KP_LAST_OF_JOB ||
                (profile && (profile->head.first_rank == 0 || !kp_launcher_spans_hosts()));
  if (speaks && reduction == KP_NOT_REDUCED) {
    sum_up(profile, is_in_a_file);
  } else if (speaks && profile && worked_long_after_mpi) {
    if (kp_options.summary != KP_SUMMARY_NONE) {
      kp_say("the program went on after MPI_Finalize, so here is the summary of the whole run");
    }
    sum_up(profile, is_in_a_file);
  }
}

static bool is_merged_through_files(void) {
  if (reduction == KP_NOT_REDUCED) {
    return kp_options.reduce || kp_options.summary != KP_SUMMARY_NONE;
  }
  return reduction == KP_REDUCED_EARLY;
}

/* Only a rank that MPI has confirmed can tell that the job is ending. */
static bool may_end_early(void) {
  return mpi_is_ending && kp_options.reduce && !kp_folders_is_without_mpi();
}

static kp_departure leave_with_host(kp_part *part) {
  if (reduction == KP_REDUCED) {
    keep_rank_file_if_wanted();
  } else if (is_merged_through_files()) {
    save_until_merged();
    leave_on_board();
  } else {
    save_last();
  }
  return kp_leave_with_host(may_end_early(), part);
}

static kp_departure leave_alone(kp_part *part) {
  kp_files_join_alone(true);
  save_last();
  return kp_leave_alone(may_end_early(), &last.bytes, part);
}

/* A rank leaves only after MPI_Finalize, which under most launchers waits for all the others. */
static void leave_job(void) {
  kp_part part = {0};
  if (kp_self()->size > MAX_RANKS_WITHOUT_BOARD) {
    kp_files_join_host_without_mpi();
  }
  kp_departure departure = kp_board_roll() ? leave_with_host(&part) : leave_alone(&part);
  if (departure != KP_NOT_LAST && (reduction == KP_NOT_REDUCED || reduction == KP_REDUCED_EARLY)) {
    conclude(departure, &part);
  }
  if (departure == KP_LAST_OF_JOB) {
    kp_remove_meeting();
  }
  kp_profile_free(part.profile);
}

static void end_run(void) {
  if (kp_is_all_saved()) {
    return;
  }
  kp_checkpoint_stop();
  deflate_last();
  if (kp_self()->size == 1) {
    end_alone(true);
  } else {
    leave_job();
  }
  kp_note_all_saved();
  kp_checkpoint_retire();
  /* Otherwise ranks of the host may be at work, and must be warned if this one dies. */
  if (reduction == KP_REDUCED || kp_self()->size == 1) {
    kp_signals_remove();
  }
  kp_staged_free(&last);
}

/* Whether more than half a second, and a twentieth of the run, has passed since MPI ended. */
static bool is_long_after_mpi(void) {
  uint64_t now = kp_clock_ns(CLOCK_MONOTONIC);
  uint64_t later = now - last_seen_in_mpi;
  return mpi_ended && later > KP_SECOND / 2 && later > (now - kp_clock_origin().monotonic_ns) / 20;
}

void kp_finish_kokkos(void) {
  worked_long_after_mpi = is_long_after_mpi();
  kokkos_ended = true;
  take_last(KP_STATE_COMPLETE);
  if (kp_self()->size == 1 || mpi_ended) {
    end_run();
    return;
  }
  if (!kp_board_roll()) {
    save_last();
  }
  /* The signal handlers stay, since a rank that dies now must still warn those that are at work. */
  if (last_is_saved) {
    kp_checkpoint_retire();
  } else {
    kp_checkpoint_watch_for_alarms();
  }
}

void kp_finish_amend(void) {
  await_ending_thread();
  take_last(KP_STATE_FINALIZED_EARLY);
  if (kp_self()->size == 1) {
    end_alone(false);
  } else if (kp_is_all_saved() || reduction == KP_REDUCED) {
    save_last();
  }
}

const kp_buffer *kp_finish_rank(void) {
  mpi_is_ending = true;
  if (!kokkos_ended) {
    kp_modules_flush(false);
    take_last(KP_STATE_COMPLETE);
  }
  return &last.bytes;
}

const kp_buffer *kp_finish_rank_again(void) {
  if (kokkos_ended) {
    take_last(last_state);
  }
  return &last.bytes;
}

kp_reduction_outcome kp_finish_merged(kp_profile *merged, bool folder_is_shared) {
  bool written = merged && kp_resolve_waits(merged) && kp_files_write_merged(merged);
  sum_up(merged, written || last_is_saved);
  if (!written) {
    return KP_REDUCTION_FAILED;
  }
  if (!kp_run_has_flag(merged, KP_RUN_BEFORE_EXIT)) {
    return KP_REDUCED;
  }
  /* Hosts that share no folder cannot bring their later work together. */
  return folder_is_shared ? KP_REDUCED_EARLY : KP_REDUCTION_FAILED;
}

void kp_finish_reduction(kp_reduction_outcome outcome) {
  reduction = outcome;
  last_seen_in_mpi = kp_clock_ns(CLOCK_MONOTONIC);
  if (outcome == KP_REDUCTION_FAILED) {
    save_last();
  } else if (outcome == KP_NOT_REDUCED) {
    save_until_merged();
  }
}

/* Without an id of the job no rank has a board, so none is waiting. */
void kp_finish_without_roll_call(void) {
  static kp_meeting meeting;
  mpi_is_ending = true;
  if (kp_self()->launch_is_unique && !kp_is_all_saved() && kp_files_meeting(&meeting) &&
      kp_meeting_verdict(&meeting) == KP_UNDECIDED) {
    kp_meeting_decide(&meeting, KP_NO_GO);
  }
  last_seen_in_mpi = kp_clock_ns(CLOCK_MONOTONIC);
}

void kp_finish_expect_mpi_end(void) { expects_mpi_end = true; }

bool kp_finish_offer_to_host(void) {
  if (!may_be_merged_on_host() || !expects_mpi_end || !last_is_saved || !last.bytes.size ||
      !leave_on_board()) {
    return false;
  }
  atomic_fetch_add(&kp_board_roll()->offered, 1);
  return true;
}

/* No rank ends before merged.kpt is written, as in the reduction. */
static void merge_on_host(void) {
  if (kp_self()->rank == 0) {
    kp_profile *merged = kp_merge_from_board();
    kp_board_post_result(kp_finish_merged(merged, true));
    kp_profile_free(merged);
  }
  deflate_last();
  kp_finish_reduction(kp_board_await_result() == KP_REDUCED ? KP_REDUCED : KP_REDUCTION_FAILED);
  end_run();
}

static void *merge_on_thread(void *unused) {
  kp_sleep_while(&ending_thread, BUSY, HEAD_START_OF_MPI);
  merge_on_host();
  atomic_store(&ending_thread, IDLE);
  kp_wake(&ending_thread);
  return unused;
}

bool kp_finish_on_host(void) {
  if (atomic_load(&kp_board_roll()->offered) != kp_self()->size) {
    return false;
  }
  kp_note_ending_on_thread();
  atomic_store(&ending_thread, BUSY);
  pthread_t thread;
  if (kp_worker_start(&thread, "kpmpi-merge", merge_on_thread, NULL)) {
    pthread_detach(thread);
  } else {
    atomic_store(&ending_thread, IDLE);
    merge_on_host();
  }
  return true;
}

void kp_finish_mpi(bool just_now) {
  await_ending_thread();
  mpi_is_ending = mpi_ended = true;
  if (just_now) {
    last_seen_in_mpi = kp_clock_ns(CLOCK_MONOTONIC);
  }
  if (kokkos_ended) {
    end_run();
  }
}

/* A signal's handler may have interrupted malloc, so an exit from there cannot merge anything. */
void kp_finish_without_kokkos_end(void) {
  bool is_awaited = reduction == KP_NOT_REDUCED || reduction == KP_REDUCED_EARLY;
  if (!kp_is_recording() || kp_self()->size == 1 || !last_seen_in_mpi || !is_awaited ||
      kp_is_inside_handler()) {
    return;
  }
  worked_long_after_mpi = is_long_after_mpi();
  kp_board_keep();
  kp_save_before_abrupt_end();
  /* If that save is still writing, the file system hangs, and the exit must not. */
  if (kp_store_enter(LAST_WRITE_WAIT_MS)) {
    kp_store_leave(true);
    kp_checkpoint_stop();
    take_last(KP_STATE_EXIT);
    end_run();
  }
}

void kp_finish_at_exit(void) {
  await_ending_thread();
  if (kokkos_ended || kp_is_all_saved()) {
    end_run();
    return;
  }
  kp_save_before_abrupt_end();
  kp_part nothing = {0};
  if (reduction != KP_NOT_REDUCED && kp_leave_with_host(true, &nothing) == KP_LAST_OF_JOB) {
    kp_remove_meeting();
  }
  kp_profile_free(nothing.profile);
}
