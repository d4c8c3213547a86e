/* Builds a profile from the totals that all of the kernel timer's formats have. */
#ifndef KP_TIMER_PROFILE_H
#define KP_TIMER_PROFILE_H

#include "formats/model/profile.h"

/* The process that a file's name shows. */
typedef struct {
  const char *host; /* borrowed, and not ended by a NUL */
  size_t host_length;
  uint64_t pid; /* 0 if the name does not have the timer's form */
} kp_timer_process;

/* From HOST-PID.SUFFIX, or from HOST-PID-RANK.SUFFIX if `ends_with_rank` is set. */
kp_timer_process kp_timer_process_of(const char *path, bool ends_with_rank);

/* Gives a new profile the form of a single rank. */
void kp_timer_start(kp_profile *profile);

/* Adds a label's calls and nanoseconds. Returns the node of a kernel, and KP_NONE for a region. */
uint32_t kp_timer_add(kp_profile *profile, const char *name, size_t length, kp_kind kind,
                      uint64_t calls, uint64_t time);

/* Adds the wall time in nanoseconds and the rank's row, and derives the rest. */
void kp_timer_finish(kp_profile *profile, uint64_t wall, kp_timer_process process);

#endif
