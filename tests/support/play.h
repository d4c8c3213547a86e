/* What the parts of `play` share (see play.c). Each part runs the step if it is one of its own, and
 * says whether it was. */
#ifndef KP_PLAY_H
#define KP_PLAY_H

#include <stdbool.h>
#include <stdint.h>

/* A step's words; those past the last are "". */
enum { MAX_WORDS = 8 };
typedef char *const *step_words;

bool play_hook(step_words words);
bool play_process(step_words words);
bool play_mpi(step_words words);
bool play_views(step_words words);

bool play_is(step_words words, const char *name);
uint64_t play_number(const char *word);
void play_sleep(const char *milliseconds);

/* A function of the loaded tool, such as kpmpi_stop. */
void *play_tool_function(const char *name);

#endif
