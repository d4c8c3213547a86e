#include "formats/base/spelling.h"

#include <safe-ctype.h>
#include <string.h>

enum { LONGEST = 63 };

static int fold(char c) { return c == '_' ? '-' : TOLOWER(c); }

static size_t least(size_t a, size_t b) { return a < b ? a : b; }

/* Edit distance, where swapping two neighbours is one edit. */
static size_t distance(const char *a, size_t a_length, const char *b, size_t b_length) {
  size_t rows[3][LONGEST + 1] = {{0}};
  for (size_t i = 0; i <= a_length; i++) {
    size_t *row = rows[i % 3];
    const size_t *above = rows[(i + 2) % 3];
    for (size_t j = 0; j <= b_length; j++) {
      if (i == 0 || j == 0) {
        row[j] = i + j;
        continue;
      }
      row[j] =
          least(least(above[j], row[j - 1]) + 1, above[j - 1] + (fold(a[i - 1]) != fold(b[j - 1])));
      if (i > 1 && j > 1 && fold(a[i - 1]) == fold(b[j - 2]) && fold(a[i - 2]) == fold(b[j - 1])) {
        row[j] = least(row[j], rows[(i + 1) % 3][j - 2] + 1);
      }
    }
  }
  return rows[a_length % 3][b_length];
}

void kp_nearest_offer(kp_nearest *nearest, const char *typed, size_t length, const char *word) {
  size_t typed_length = least(length, LONGEST);
  size_t word_length = least(strlen(word), LONGEST);
  size_t edits = distance(typed, typed_length, word, word_length);
  size_t shared = least(typed_length, word_length);
  /* An abbreviation, or a word with a suffix, is near however much is missing. */
  if (edits > 2 && shared >= 3 && distance(typed, shared, word, shared) == 0) {
    edits = 2;
  }
  if (!nearest->word || edits < nearest->distance) {
    *nearest = (kp_nearest){word, edits};
  }
}

bool kp_nearest_is_close(const kp_nearest *nearest) {
  return nearest->word && nearest->distance <= 2;
}
