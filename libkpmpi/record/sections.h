/* Sections: timers outside the tree that start and stop in any order, on any thread. Those with one
 * label share a total, and ids are reused, so making one per step costs no memory. */
#ifndef KP_SECTIONS_H
#define KP_SECTIONS_H

#include "libkpmpi/record/thread.h"

/* Copies the label. The id is 0 if there is no room; that section is then ignored. */
uint32_t kp_section_create(const char *label);

/* `thread` is the caller's. An unknown id, or a start or stop out of turn, counts a warning. */
void kp_section_start(kp_thread *thread, uint32_t id);
void kp_section_stop(kp_thread *thread, uint32_t id);
void kp_section_destroy(kp_thread *thread, uint32_t id);

/* Warns of those that are still running. */
void kp_sections_finish(void);

/* Declares the table of sections, in which one that is running counts up to the snapshot. */
void kp_sections_declare(void);

#endif
