#include "libkpmpi/core/phase.h"

#include <unistd.h>

_Atomic kp_phase kp_current_phase;

static _Atomic pid_t own_pid;
static kp_moment end;
static atomic_bool has_end;

void kp_note_own_process(void) { atomic_store(&own_pid, getpid()); }

bool kp_in_forked_child(void) { return atomic_load(&own_pid) != getpid(); }

void kp_note_end_of_run(kp_moment moment) {
  end = moment;
  atomic_store(&has_end, true);
}

kp_moment kp_snapshot_moment(void) { return atomic_load(&has_end) ? end : kp_clock_now(); }
