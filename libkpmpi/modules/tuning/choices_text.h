/* The text of the file that TUNE names. After its heading, each line is one problem:
 *
 *   NAME CONTEXT SIGNATURE CHOICE CHOSEN_NS DEFAULT_NS
 *   NAME CONTEXT SIGNATURE searching NS...
 *
 * The first three words are its key. Lines that start with # are comments, and are kept. */
#ifndef KP_CHOICES_TEXT_H
#define KP_CHOICES_TEXT_H

#include "formats/base/error.h"
#include "libkpmpi/base/phrase.h"
#include "libkpmpi/modules/tuning/search.h"

/* The choice of a search that has not settled. Its numbers are the times of its trials. */
#define KP_STILL_SEARCHING "searching"

enum { KP_CHOICE_SIZE = 4096, KP_MAX_CHOICES_TEXT = 4 << 20 };

typedef struct {
  const char *key;
  char choice[KP_CHOICE_SIZE];
  uint32_t number_count;
  uint64_t numbers[KP_MAX_TRIALS];
  uint64_t disproved_ns; /* for merging: the CHOSEN_NS of a choice that has proved slow, or 0 */
} kp_choice_line;

/* Adds the text as a part of a word: blanks, control characters and "%,#" become %XX. */
void kp_choices_escape(kp_phrase *word, const char *text, size_t length);

/* Checks the `size` bytes of a file, and returns them with single spaces and plain ends of lines,
 * as the functions below need them. An empty file gets the heading. The caller frees the result,
 * which is NULL if `error` says what is wrong. */
char *kp_choices_parse(const char *bytes, size_t size, kp_error *error);

/* Fills in the rest of `line` from its key. False if the text has no such line. */
bool kp_choices_find(const char *text, kp_choice_line *line);

/* Puts the line into *text, which may move, and returns whether that changed it. A choice replaces
 * a search, and a longer search a shorter one. A choice stays unless the line has disproved it. */
bool kp_choices_merge(char **text, const kp_choice_line *line);

#endif
