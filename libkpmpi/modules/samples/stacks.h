/* The stacks of other threads: of a sample, and of a thread that is blocked. For one thread at a
 * time. A stack that is returned lasts until the next is asked for. */
#ifndef KP_SAMPLED_STACKS_H
#define KP_SAMPLED_STACKS_H

#include "libkpmpi/modules/samples/ring.h"
#include "libkpmpi/record/node.h"

/* Comes before each round of the others. */
void kp_stacks_begin_round(void);

/* For each KP_RECORD_NEW_CODE, before any sample of its round is unwound. */
void kp_stacks_note_new_code(const kp_record *record);

/* `own_node` is the one that the sampled thread itself had open, or NULL. */
kp_unwound *kp_stack_of_sample(const kp_ring *ring, const kp_record *sample,
                               const kp_node *own_node);

/* NULL if the thread is running. The result is right only if it has not run meanwhile. */
kp_unwound *kp_stack_of_blocked_thread(pid_t thread);

#endif
