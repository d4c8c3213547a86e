/* The file that TUNE names. Any number of processes may add to it at once, and a reader always
 * finds it whole. For one thread at a time. */
#ifndef KP_CHOICES_FILE_H
#define KP_CHOICES_FILE_H

#include "libkpmpi/modules/tuning/choices_text.h"

/* Reads the file, if it is there. If it is damaged or cannot be written, rank 0 says so, and the
 * file is left as it is for the rest of the run. */
void kp_choices_open(void);

/* Fills in the rest of `line` from its key, as the file was when it was opened. False if it had no
 * such line. */
bool kp_choices_at_start(kp_choice_line *line);

/* Fills in the line with that number, or returns false to leave it out. */
typedef bool kp_choice_source(uint32_t number, kp_choice_line *line);

/* Merges `count` lines into the file as it is now. If `is_last_chance`, it waits for other writers
 * for up to ten seconds. False if it gave way to one. */
bool kp_choices_store(kp_choice_source *source, uint32_t count, bool is_last_chance);

#endif
