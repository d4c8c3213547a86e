/* Finds the valid word nearest to a mistyped one, ignoring letter case and "-" against "_". */
#ifndef KP_SPELLING_H
#define KP_SPELLING_H

#include <stdbool.h>
#include <stddef.h>

/* All zeros to start. `word` is borrowed from the best offer. */
typedef struct {
  const char *word;
  size_t distance;
} kp_nearest;

/* Keeps `word` if it is nearer than the best so far to the first `length` bytes of `typed`. */
void kp_nearest_offer(kp_nearest *nearest, const char *typed, size_t length, const char *word);

/* Whether it is near enough to be what was meant. */
bool kp_nearest_is_close(const kp_nearest *nearest);

#endif
