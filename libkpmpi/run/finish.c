#include "libkpmpi/run/finish.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "analysis/run_facts.h"
#include "formats/kpt/decode.h"
#include "libkpmpi/base/pages.h"
#include "libkpmpi/base/say.h"
#include "libkpmpi/core/identity.h"
#include "libkpmpi/core/options.h"
#include "libkpmpi/record/modules.h"
#include "libkpmpi/run/last_out.h"
#include "libkpmpi/run/report.h"
#include "libkpmpi/save/dying.h"
#include "libkpmpi/save/files.h"
#include "libkpmpi/save/host_board.h"
#include "libkpmpi/save/partial_run.h"
#include "libkpmpi/save/signals.h"

enum {
  RESERVE_SIZE = 8 << 20,
  /* Ranks on no board each look through all that the others have left, which larger jobs cannot
   * afford. */
  MAX_RANKS_WITHOUT_BOARD = 1024,
};

static void *reserve;
static kp_reduction_outcome reduction = KP_NOT_REDUCED;
static bool kokkos_ended;
static bool mpi_is_ending; /* MPI_Finalize has been entered, and at exit that means finished */
static bool mpi_ended;

/* The rank's last profile, and whether its file holds that. */
static kp_staged last;
static kp_state last_state;
static bool last_is_saved;

void kp_finish_prepare(void) { reserve = kp_pages_reserve(RESERVE_SIZE); }

static void save_last(void) {
  if (!last_is_saved || kp_files_misplaced()) {
    last_is_saved =
        last.bytes.size ? kp_files_save_staged(&last) : kp_files_save(last_state, NULL, -1);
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
  last_is_saved = false;
  if (kp_files_per_rank()) {
    save_last();
  }
}

static void keep_or_withdraw_rank_file(bool is_needed) {
  if (is_needed || kp_files_per_rank()) {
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
    kp_say("there was not enough memory for the summary and " KP_MERGED_FILE
           "; kpreport top-down %s reads the rank files",
           kp_files_folder());
  }
}

static void end_alone(bool speak) {
  kp_error error;
  kp_profile *profile = NULL;
  if (last.bytes.size) {
    profile = kp_profile_decode_whole(last.bytes.data, last.bytes.size, NULL, &error);
  }
  bool written = profile && kp_files_write_merged(profile, KP_MERGED_FILE);
  keep_or_withdraw_rank_file(!written);
  if (speak) {
    sum_up(profile, written || last_is_saved);
  }
  kp_profile_free(profile);
}

/* A part of the job gets a file of its own, which kpreport reads together with the others. */
static bool write_part(kp_profile *profile) {
  char name[32];
  snprintf(name, sizeof name, "from-rank%" PRIu32 ".kpt", profile->head.first_rank);
  return kp_files_write_merged(profile, name);
}

/* The last rank out, where there was no reduction, has all the profiles that there are. */
static bool write_whole(kp_profile *profile) {
  bool has_some_ranks = profile->head.ranks < profile->head.run_ranks;
  if (has_some_ranks) {
    kp_put(profile, KP_RUN_FLAGS, 0, KP_RUN_SOME_RANKS);
  }
  bool written = kp_options.reduce && kp_files_write_merged(profile, KP_MERGED_FILE);
  if (has_some_ranks) {
    kp_profile_warn(profile, KP_SOME_RANKS_CODE, KP_SOME_RANKS_MESSAGE);
  }
  return written;
}

static void conclude(kp_departure departure, const kp_part *part) {
  kp_profile *profile = part->profile;
  bool written = last_is_saved;
  if (profile && departure == KP_LAST_OF_JOB && profile->head.ranks == part->ranks) {
    written |= write_whole(profile);
  } else if (profile) {
    written = written || write_part(profile);
    kp_profile_warn(profile, KP_MISSING_RANKS_CODE,
                    "the profiles of some ranks could not be passed on at the end of the run");
  }
  if (departure == KP_LAST_OF_JOB || (profile && profile->head.first_rank == 0)) {
    sum_up(profile, written);
  }
}

/* Where no rank files hold what came after MPI_Finalize, merged.kpt is made again. */
static void replace_early_merge(const kp_part *part) {
  if (part->profile && part->profile->head.ranks == kp_self()->size) {
    kp_files_write_merged(part->profile, KP_MERGED_FILE);
  }
}

static kp_departure leave_with_host(kp_part *part) {
  bool is_wanted = false;
  if (reduction == KP_NOT_REDUCED) {
    is_wanted = kp_options.reduce || kp_options.summary != KP_SUMMARY_NONE;
  } else if (reduction == KP_REDUCED_EARLY) {
    is_wanted = !kp_files_per_rank();
  }
  bool is_passed_on = is_wanted && last.bytes.size && kp_board_leave_profile(&last.bytes);
  bool will_be_merged = is_passed_on && mpi_is_ending && kp_options.reduce;
  keep_or_withdraw_rank_file(reduction != KP_REDUCED && !will_be_merged);
  return kp_leave_with_host(mpi_is_ending && kp_options.reduce, part);
}

static kp_departure leave_alone(kp_part *part) {
  save_last();
  if (kp_self()->size <= MAX_RANKS_WITHOUT_BOARD) {
    return kp_leave_alone(&last.bytes, part);
  }
  kp_say_once("the ranks of this job could not meet, so there is no summary; kpreport top-down %s "
              "reads their files",
              kp_files_folder());
  return KP_NOT_LAST;
}

/* A rank leaves only after MPI_Finalize, which under most launchers waits for all the others. */
static void leave_job(void) {
  kp_part part = {0};
  kp_departure departure = kp_board_roll() ? leave_with_host(&part) : leave_alone(&part);
  if (departure != KP_NOT_LAST && reduction == KP_NOT_REDUCED) {
    conclude(departure, &part);
  } else if (departure != KP_NOT_LAST) {
    replace_early_merge(&part);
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
  if (kp_self()->size == 1) {
    end_alone(true);
  } else {
    leave_job();
  }
  kp_note_all_saved();
  kp_signals_remove();
  free(last.bytes.data);
  last = (kp_staged){0};
}

void kp_finish_kokkos(void) {
  take_last(KP_STATE_COMPLETE);
  kokkos_ended = true;
  if (kp_self()->size == 1 || mpi_ended) {
    end_run();
    return;
  }
  if (!kp_board_roll()) {
    save_last();
  }
  if (last_is_saved) {
    kp_signals_remove();
  }
}

void kp_finish_amend(void) {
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

kp_reduction_outcome kp_finish_merged(kp_profile *merged, bool folder_is_shared) {
  bool written = merged && kp_files_write_merged(merged, KP_MERGED_FILE);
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
  if (outcome == KP_REDUCTION_FAILED) {
    save_last();
  }
}

void kp_finish_mpi(void) {
  mpi_is_ending = mpi_ended = true;
  if (kokkos_ended) {
    end_run();
  }
}

void kp_finish_at_exit(void) {
  if (kokkos_ended) {
    end_run();
  } else {
    kp_save_before_abrupt_end();
  }
}
