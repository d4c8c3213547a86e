/* What the call sites tell the sampler. */
#ifndef KP_MODULE_SITES_H
#define KP_MODULE_SITES_H

#include "libkpmpi/record/node.h"

/* The word that the stack holds at the address during a call of a kernel, copy, fence or MPI call,
 * if unwinding has read it there and all of the node's sites agree. Any thread may ask. */
bool kp_stack_word_during(const kp_node *node, uintptr_t address, uintptr_t *word);

#endif
