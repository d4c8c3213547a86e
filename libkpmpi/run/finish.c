#include "libkpmpi/run/finish.h"

#include <stdlib.h>
#include <unistd.h>

#include "formats/base/units.h"
#include "formats/kpt/decode.h"
#include "libkpmpi/base/say.h"
#include "libkpmpi/core/identity.h"
#include "libkpmpi/core/options.h"
#include "libkpmpi/core/phase.h"
#include "libkpmpi/record/modules.h"
#include "libkpmpi/run/report.h"
#include "libkpmpi/save/dying.h"
#include "libkpmpi/save/files.h"
#include "libkpmpi/save/signals.h"
#include "libkpmpi/save/snapshot.h"

static _Atomic enum { NO_REDUCTION, EXPECTED, REDUCED, CALLED_OFF } reduction;
static const kp_label *reason_called_off;
static uint64_t reduced_at;
static bool is_speaker;
static bool kokkos_ended;
static kp_staged last;
static bool last_is_saved;

static void save_last(void) {
  if (!last_is_saved || kp_files_misplaced()) {
    last_is_saved =
        last.bytes.size ? kp_files_save_staged(&last) : kp_files_save(KP_STATE_COMPLETE, NULL, -1);
  }
}

/* The same bytes go to the rank's file and into the reduction, so the two agree. */
static void take_last(void) {
  kp_files_stage(&last, KP_STATE_COMPLETE);
  last_is_saved = false;
  if (kp_files_per_rank()) {
    save_last();
  }
}

static kp_profile *decode_last(void) {
  kp_error error;
  return last.bytes.size ? kp_profile_decode_whole(last.bytes.data, last.bytes.size, NULL, &error)
                         : NULL;
}

static void close_run(void) {
  kp_note_all_saved();
  kp_signals_remove();
  free(last.bytes.data);
  last = (kp_staged){0};
}

static void report(const kp_profile *profile, bool written) {
  kp_report_run(profile, written || last_is_saved ? kp_files_folder() : NULL);
}

static void end_alone(void) {
  kp_profile *profile = decode_last();
  bool written = profile && kp_files_write_merged(profile);
  if (profile) {
    report(profile, written);
  }
  if (written && !kp_files_per_rank()) {
    kp_files_withdraw();
  } else {
    save_last();
  }
  kp_profile_free(profile);
}

static void end_unreduced(const char *reason, bool speak) {
  kp_files_release_merged();
  save_last();
  if (!speak) {
    return;
  }
  if (last_is_saved && (kp_options.reduce || kp_options.summary != KP_SUMMARY_NONE)) {
    const char *folder = kp_files_folder();
    kp_say("no merged profile, because %s; kpreport top-down %s reads the rank files, and kpreport "
           "merge -o merged.kpt %s merges them%s",
           reason, folder, folder,
           kp_options.summary == KP_SUMMARY_STS ? "; the report on stdout is of this rank alone"
                                                : "");
  }
  kp_profile *own = !last_is_saved || kp_options.summary == KP_SUMMARY_STS ? decode_last() : NULL;
  if (own) {
    report(own, false);
  }
  kp_profile_free(own);
}

/* With no rank files, what ran between MPI's end and Kokkos's is in no file. */
static void say_what_came_later(void) {
  uint64_t end = kp_snapshot_moment().monotonic_ns;
  uint64_t later = end > reduced_at ? end - reduced_at : 0;
  if (later > 200 * KP_MILLISECOND && later > (end - kp_clock_origin().monotonic_ns) / 20) {
    kp_say_once("the %s after MPI_Finalize are not in merged.kpt; KPMPI_FILES=all keeps them",
                kp_duration((double)later).text);
  }
}

/* Runs once Kokkos has ended and the reduction is over, whichever comes last. */
static void end_run(void) {
  if (kp_self()->size == 1) {
    end_alone();
  } else if (reduction == REDUCED && kp_files_per_rank()) {
    save_last();
  } else if (reduction == REDUCED) {
    kp_files_withdraw();
    say_what_came_later();
  } else if (reduction == CALLED_OFF) {
    end_unreduced(reason_called_off ? reason_called_off->text : "memory ran out", is_speaker);
  } else {
    end_unreduced(!kp_options.reduce      ? "KPMPI_REDUCE is off"
                  : reduction == EXPECTED ? "MPI_Finalize was not called"
                                          : "MPI was not running at any hook",
                  kp_self()->rank == 0);
  }
  close_run();
}

void kp_finish_kokkos(void) {
  take_last();
  kokkos_ended = true;
  if (reduction != EXPECTED || kp_self()->size == 1) {
    end_run();
  } else if (last_is_saved) {
    kp_signals_remove();
  }
}

void kp_finish_expect_reduction(void) { reduction = EXPECTED; }

const kp_buffer *kp_finish_rank(void) {
  if (!kokkos_ended) {
    kp_modules_flush(false);
    take_last();
  }
  return &last.bytes;
}

bool kp_finish_write_merged(kp_profile *merged) {
  if (kp_files_per_rank()) {
    save_last();
  }
  return kp_files_write_merged(merged);
}

void kp_finish_reduced(const kp_profile *merged, bool written) {
  if (kp_files_per_rank()) {
    save_last();
  }
  if (merged) {
    report(merged, written);
  }
  reduction = written ? REDUCED : CALLED_OFF;
  reduced_at = kp_clock_ns(CLOCK_MONOTONIC);
  if (kokkos_ended) {
    end_run();
  }
}

void kp_finish_unreduced(const char *reason, bool speaker) {
  reduction = CALLED_OFF;
  reason_called_off = kp_label_own(reason);
  is_speaker = speaker;
  if (kokkos_ended && !kp_is_all_saved()) {
    end_run();
  }
}

void kp_finish_at_exit(void) {
  if (!kokkos_ended) {
    kp_save_before_abrupt_end();
  } else if (!kp_is_all_saved()) {
    end_run();
  }
}

void kp_finish_amend(void) {
  kp_files_stage(&last, KP_STATE_FINALIZED_EARLY);
  last_is_saved = kp_files_save_staged(&last);
  kp_profile *profile = kp_self()->size == 1 ? decode_last() : NULL;
  if (profile) {
    kp_files_write_merged(profile);
  }
  kp_profile_free(profile);
}
