/* Allocations and frees: what is live, each space's peak and what was live at it, in constant time
 * per allocation. Each space has a lock. The hooks keep errno. */
#ifndef KP_MEMORY_H
#define KP_MEMORY_H

#include "libkpmpi/record/thread.h"

/* A space's name fills this many bytes, or ends earlier with a NUL. */
enum { KP_SPACE_NAME_SIZE = 64 };

/* Each records the event under the thread's innermost open node. The texts are copied. */
void kp_memory_allocate(kp_thread *thread, const char *space, const char *label,
                        const void *pointer, uint64_t bytes);
void kp_memory_free(kp_thread *thread, const char *space, const char *label, const void *pointer,
                    uint64_t bytes);

/* The ticks of `count` allocations and frees in a space of no profile, on a thread of none. */
uint64_t kp_memory_rehearse(kp_thread *stand_in, const kp_label *label, int count);

/* The bytes live in all spaces. Any thread. */
uint64_t kp_memory_live_bytes(void);

/* Declares the table of allocations, which holds each group's `copy`. */
void kp_memory_declare(void);

/* Fills in each group's `copy`, consistently within a space, and returns how many groups have one.
 * Async-signal-safe: a space whose lock cannot be had is read as it is. */
uint32_t kp_memory_copy_figures(void);

#endif
