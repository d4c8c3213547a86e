/* The steps of the tool's life in a process, which move it from one phase to the next. */
#ifndef KP_LIFECYCLE_H
#define KP_LIFECYCLE_H

#include "libkpmpi/core/phase.h"

/* Who started the tool. Without Kokkos, the program's exit is the run's proper end. */
typedef enum { KP_BY_KOKKOS, KP_BY_PROGRAM } kp_starter;

/* False if Kokkos has initialised the tool before, or the tool cannot run. */
bool kp_lifecycle_init(kp_starter starter);

/* As kp_options_read_arguments, and acts on what the options change. */
int kp_lifecycle_arguments(int count, char **words);

void kp_lifecycle_help(void);
void kp_lifecycle_finalize(void);

/* Registered hooks are also called while Kokkos starts, which is no misuse. */
void kp_lifecycle_expect_early_hooks(void);

/* A hook that came while nothing was being recorded: starts recording, or notes the misuse. */
void kp_lifecycle_idle_hook(void);

#endif
