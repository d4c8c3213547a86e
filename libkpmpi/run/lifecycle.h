/* The steps of the tool's life in a process, which move it from one phase to the next. */
#ifndef KP_LIFECYCLE_H
#define KP_LIFECYCLE_H

#include "libkpmpi/core/phase.h"

/* Who started the tool. Without Kokkos, the program's exit is the run's proper end. */
typedef enum { KP_BY_KOKKOS, KP_BY_PROGRAM } kp_starter;

/* Loads the tool, if that has not happened yet. Returns false if Kokkos has initialised the tool
 * before, or the tool cannot run. Keeps the caller's state (see caller_state.h). */
bool kp_lifecycle_init(kp_starter starter);

/* As kp_options_read_arguments, and acts on what the options change. */
int kp_lifecycle_arguments(int count, char **words);

/* Prints the help on rank 0, and switches the tool off for good. */
void kp_lifecycle_help(void);

/* Counts one finalization by Kokkos, and returns whether it is that of the last copy of Kokkos that
 * is running in the process. */
bool kp_lifecycle_is_last_kokkos(void);

/* Ends the run. Keeps the caller's state. */
void kp_lifecycle_finalize(void);

/* Says that the hooks were registered with Kokkos, which then calls some while it starts. */
void kp_lifecycle_expect_early_hooks(void);

/* For a hook that came while nothing was being recorded: starts recording, unless the run is over
 * or the hook is one of those that Kokkos calls while it starts. Keeps the caller's state. */
void kp_lifecycle_idle_hook(void);

/* For a kernel, copy or region that could not be recorded. If that is because the run has been
 * finalized, marks the run's files. Keeps the caller's state. */
void kp_lifecycle_note_late_work(void);

#endif
