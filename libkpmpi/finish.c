#include "libkpmpi/finish.h"

#include <stdlib.h>
#include <unistd.h>

#include "formats/decode.h"
#include "formats/sts.h"
#include "formats/summary.h"
#include "formats/units.h"
#include "libkpmpi/base/phrase.h"
#include "libkpmpi/base/say.h"
#include "libkpmpi/identity.h"
#include "libkpmpi/lifecycle.h"
#include "libkpmpi/modules.h"
#include "libkpmpi/options.h"
#include "libkpmpi/save/files.h"
#include "libkpmpi/save/signals.h"
#include "libkpmpi/save/snapshot.h"

enum { DYING_PATIENCE_MS = 3000 };
#define HANDLER_TIME (5 * KP_SECOND)

static _Atomic enum { NO_REDUCTION, EXPECTED, REDUCED, CALLED_OFF } reduction;
static const kp_label *reason_called_off;
static uint64_t reduced_at;
static bool is_speaker;
static bool kokkos_ended;
static kp_staged last;
static bool last_is_saved;
static atomic_bool all_is_saved; /* nothing that happens now can lose the profile */

static struct {
  _Atomic kp_state state;
  const kp_node *_Atomic position;
  _Atomic uint64_t time;
} last_signal;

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
  atomic_store(&all_is_saved, true);
  kp_signals_remove();
  free(last.bytes.data);
  last = (kp_staged){0};
}

static void print_summary(const kp_profile *profile, bool written) {
  char *text = NULL;
  size_t length = 0;
  FILE *out = kp_options.summary == KP_SUMMARY_NONE ? NULL : open_memstream(&text, &length);
  if (!out) {
    return;
  }
  bool sts = kp_options.summary == KP_SUMMARY_STS;
  bool ok = sts ? kp_print_sts(out, profile, kp_options.threshold)
                : kp_print_summary(out, profile, written ? kp_files_folder() : NULL);
  ok &= !ferror(out);
  if (fclose(out) == 0 && ok && text) {
    /* The report follows what the program has printed so far, as space-time-stack's does. */
    if (sts) {
      fflush(stdout);
    }
    kp_print(sts ? STDOUT_FILENO : STDERR_FILENO, text, length);
  }
  free(text);
}

static void export_sts_json(const kp_profile *profile) {
  if (!getenv("KOKKOS_PROFILE_EXPORT_JSON")) {
    return;
  }
  FILE *out = fopen("noname.json", "we");
  bool ok = out && kp_print_sts_json(out, profile, kp_options.threshold) && !ferror(out);
  if (!out || fclose(out) != 0 || !ok) {
    kp_say("cannot write noname.json for KOKKOS_PROFILE_EXPORT_JSON");
  }
}

static void report(const kp_profile *profile, bool written) {
  print_summary(profile, written || last_is_saved);
  export_sts_json(profile);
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
  uint64_t end = kp_lifecycle_moment().monotonic_ns;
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
  if (kokkos_ended && !atomic_load(&all_is_saved)) {
    end_run();
  }
}

static void say_where(kp_state state, const kp_node *position, bool saved) {
  static char text[900];
  static char path[400];
  kp_phrase line = kp_phrase_in(text, sizeof text);
  kp_phrase_add(&line, "rank ");
  kp_phrase_number(&line, kp_self()->rank, 10);
  kp_phrase_add(&line, state == KP_STATE_EXIT
                           ? " ended without Kokkos::finalize (exit or MPI_Abort)"
                           : " got ");
  kp_phrase_add(&line, state == KP_STATE_EXIT ? "" : kp_state_name(state));
  kp_node_describe(position, path, sizeof path);
  kp_phrase_add(&line, position->parent ? " in " : " outside any region");
  kp_phrase_add(&line, path);
  kp_phrase_add(&line, saved ? "; its profile is in " : "; its profile could not be saved");
  kp_phrase_add(&line, saved ? kp_files_folder() : "");
  kp_say_text(text);
}

void kp_finish_dying(kp_state state, const kp_node *position, bool speak) {
  static kp_lock speaking;
  if (atomic_load(&all_is_saved) || kp_in_forked_child()) {
    return;
  }
  bool running = !kp_has_finished();
  if (state != KP_STATE_EXIT) {
    atomic_store(&last_signal.position, position);
    atomic_store(&last_signal.time, kp_clock_ns(CLOCK_MONOTONIC));
    atomic_store(&last_signal.state, state);
  }
  if (running) {
    kp_modules_flush(state != KP_STATE_EXIT);
  }
  bool saved = kp_files_save(running ? state : KP_STATE_COMPLETE, position, DYING_PATIENCE_MS);
  if (running && speak && kp_lock_within(&speaking, DYING_PATIENCE_MS)) {
    say_where(state, position, saved);
    kp_lock_drop(&speaking);
  }
}

void kp_finish_abruptly(void) {
  static atomic_bool done;
  if (atomic_load(&kp_current_phase) != KP_PHASE_OFF && !atomic_exchange(&done, true)) {
    const kp_node *position = kp_snapshot_position();
    /* A signal's handler that ends in exit or MPI_Abort does not change what killed the rank. */
    bool after_signal =
        position == atomic_load(&last_signal.position) &&
        kp_clock_ns(CLOCK_MONOTONIC) - atomic_load(&last_signal.time) < HANDLER_TIME;
    kp_finish_dying(after_signal ? atomic_load(&last_signal.state) : KP_STATE_EXIT, position,
                    !after_signal);
  }
}

void kp_finish_at_exit(void) {
  if (!kokkos_ended) {
    kp_finish_abruptly();
  } else if (!atomic_load(&all_is_saved)) {
    end_run();
  }
}
