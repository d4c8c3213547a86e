/* Labels made fit for one line of text: control characters escaped, long names shortened. Widths
 * are terminal columns of UTF-8, whatever the locale. Text is returned by
 * value, so `kp_label_short(label, 40).text` can stand in a printf. */
#ifndef KP_LABEL_H
#define KP_LABEL_H

#include <stdio.h>

#include "formats/model/profile.h"

/* What text reports call the root, and a label that is empty. */
#define KP_OUTSIDE_LABEL "[outside any region]"
#define KP_EMPTY_LABEL "\"\""

enum { KP_LABEL_MAX_WIDTH = 240 };

typedef struct {
  char text[4 * KP_LABEL_MAX_WIDTH + 4];
} kp_shown_label;

/* The columns that the text takes once its control characters are escaped. */
size_t kp_text_width(const char *text, size_t length);

/* How many of the text's bytes fit in `width` columns. */
size_t kp_text_fit(const char *text, size_t length, size_t width);

/* Writes all of the text, with \xNN for control characters and invalid bytes. */
void kp_text_print(FILE *out, const char *text, size_t length);

/* The label with Kokkos's wrappers, such as CombinedFunctorReducer<F, ...>, replaced by the functor
 * F that they hold. The caller frees it. NULL if the label has no wrapper, or when out of memory.
 */
char *kp_label_unwrapped(const char *label);

/* At most `width` columns, without Kokkos's wrappers. A label that is too long loses, as far as
 * needed, its template and function arguments from the innermost out, its namespaces from the left,
 * and then its middle. */
kp_shown_label kp_label_short(const char *label, size_t width);

/* The same, but an empty label can be seen. */
static inline kp_shown_label kp_label_shown(const char *label, size_t width) {
  return kp_label_short(label[0] ? label : KP_EMPTY_LABEL, width);
}

/* At most `width` columns: a path that is too long loses its first parts, as ".../b/c". */
kp_shown_label kp_label_tail(const char *text, size_t width);

/* The node's path as "a/b/c" in at most `width` columns, losing its beginning first. */
kp_shown_label kp_label_path(const kp_profile *profile, uint32_t node, size_t width);

#endif
