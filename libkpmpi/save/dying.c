#include "libkpmpi/save/dying.h"

#include "libkpmpi/base/phrase.h"
#include "libkpmpi/base/say.h"
#include "libkpmpi/core/identity.h"
#include "libkpmpi/core/phase.h"
#include "libkpmpi/record/modules.h"
#include "libkpmpi/save/files.h"
#include "libkpmpi/save/snapshot.h"

enum { DYING_PATIENCE_MS = 3000 };
#define HANDLER_TIME (5 * KP_SECOND)

static atomic_bool all_is_saved;

static struct {
  _Atomic kp_state state;
  const kp_node *_Atomic position;
  _Atomic uint64_t time;
} last_signal;

void kp_note_all_saved(void) { atomic_store(&all_is_saved, true); }

bool kp_is_all_saved(void) { return atomic_load(&all_is_saved); }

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

void kp_save_dying(kp_state state, const kp_node *position, bool speak) {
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

void kp_save_before_abrupt_end(void) {
  static atomic_bool done;
  if (atomic_load(&kp_current_phase) != KP_PHASE_OFF && !atomic_exchange(&done, true)) {
    const kp_node *position = kp_snapshot_position();
    /* A signal's handler that ends in exit or MPI_Abort does not change what killed the rank. */
    bool after_signal =
        position == atomic_load(&last_signal.position) &&
        kp_clock_ns(CLOCK_MONOTONIC) - atomic_load(&last_signal.time) < HANDLER_TIME;
    kp_save_dying(after_signal ? atomic_load(&last_signal.state) : KP_STATE_EXIT, position,
                  !after_signal);
  }
}
