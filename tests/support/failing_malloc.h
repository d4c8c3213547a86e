/* Makes one chosen allocation of the product fail. Include it in one file of a test that is linked
 * with --wrap for malloc, calloc, realloc and strdup. */
#ifndef KP_FAILING_MALLOC_H
#define KP_FAILING_MALLOC_H

#include <stdbool.h>
#include <stddef.h>

/* How many succeed before the one that fails; negative, as it is afterwards, for none. */
static long allocations_left = -1;

static bool allocation_fails(void) { return allocations_left >= 0 && allocations_left-- == 0; }

void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *old, size_t size);
char *__real_strdup(const char *text);

void *__wrap_malloc(size_t size) { return allocation_fails() ? NULL : __real_malloc(size); }

void *__wrap_calloc(size_t count, size_t size) {
  return allocation_fails() ? NULL : __real_calloc(count, size);
}

void *__wrap_realloc(void *old, size_t size) {
  return allocation_fails() ? NULL : __real_realloc(old, size);
}

char *__wrap_strdup(const char *text) { return allocation_fails() ? NULL : __real_strdup(text); }

#endif
