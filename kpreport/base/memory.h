/* Allocation that does not fail. When memory runs out, kpreport says so and ends with status 2, so
 * callers need no branch for it. The caller frees each result with free(). Safe from several
 * threads. */
#ifndef KP_MEMORY_H
#define KP_MEMORY_H

#include <stdbool.h>
#include <stddef.h>

/* A zeroed array of `count` items of `size` bytes. It is never NULL, even for no items. */
void *kp_xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));

/* Resizes `array`, which may be NULL, to `count` items of `size` bytes. New items are not zeroed.
 */
void *kp_xrealloc(void *array, size_t count, size_t size) __attribute__((returns_nonnull));

/* Returns `array`, which holds `count` items of `size` bytes, with room for one more. The array
 * must start as NULL and be resized only by this function, which doubles it when it is full:
 *   items = kp_xgrow(items, count, sizeof *items);
 *   items[count++] = item; */
void *kp_xgrow(void *array, size_t count, size_t size) __attribute__((returns_nonnull));

/* A copy of `text`, or of at most its first `length` bytes. */
char *kp_xstrdup(const char *text) __attribute__((returns_nonnull));
char *kp_xstrndup(const char *text, size_t length) __attribute__((returns_nonnull));

/* The text that printf would print. */
char *kp_xasprintf(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

/* Ends kpreport with the message and status 2, or leaves the enclosing kp_catch_out_of_memory. */
_Noreturn void kp_out_of_memory(void);

/* For functions of formats/, analysis/ and other libraries, which report a lack of memory to their
 * caller. kp_allocated returns its argument, and kp_check_memory takes a `true` for success:
 *   kp_profile *profile = kp_allocated(kp_profile_new());
 *   kp_check_memory(kp_tree_build(&tree, profile));
 *   kp_check_memory(!profile->failed); */
static inline void kp_check_memory(bool was_enough) {
  if (!was_enough) {
    kp_out_of_memory();
  }
}

static inline void *kp_allocated(void *result) {
  kp_check_memory(result != NULL);
  return result;
}

/* Calls work(context), and returns false instead of ending the process if that runs out of memory
 * on this thread. What the work had allocated by then is not freed. This is for libkpmpi_read,
 * which must neither print nor end the program that uses it. */
bool kp_catch_out_of_memory(void (*work)(void *context), void *context);

#endif
