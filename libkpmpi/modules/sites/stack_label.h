/* The text of a stack, as docs/kpt-format.md describes it. It is the same wherever the binaries are
 * loaded. */
#ifndef KP_STACK_LABEL_H
#define KP_STACK_LABEL_H

#include "libkpmpi/modules/sites/unwinder.h"

/* Leaves out the frames that say nothing about the program: those that start its thread, those
 * beneath a hook or an MPI wrapper, and in each runtime library all but the one by which it was
 * entered. That one moves to the start of its function. So stacks that differ only deep inside
 * fprintf become equal. Returns how many frames of the thread's start-up it has dropped. */
uint32_t kp_stack_simplify(kp_unwound *stack);

/* A number that tells stacks apart, and is never 0. */
uint64_t kp_stack_hash(const kp_unwound_frame *frames, uint32_t count, bool is_whole);

/* The id of a label with the frames' text; 0 if there are none, or no memory. Takes a lock. */
uint32_t kp_stack_label(const kp_unwound_frame *frames, uint32_t count, bool is_whole);

#endif
