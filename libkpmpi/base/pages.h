/* The library's own memory. It comes from mmap, so recording neither enters the application's
 * malloc nor fails with it, and its size is known exactly. All of it starts as zeros; NULL means
 * that there is none to be had. errno is kept. */
#ifndef KP_PAGES_H
#define KP_PAGES_H

#include <stddef.h>

/* Takes `size` bytes, and gives them back; NULL may be given back too. */
void *kp_pages_take(size_t size);
void kp_pages_give(void *pages, size_t size);

/* Address space that is seldom touched, and so is left out of kp_pages_peak. Give it back with
 * munmap. */
void *kp_pages_reserve(size_t size);

/* Memory that is never given back, aligned to `alignment`, a power of two. Takes a lock. */
void *kp_keep(size_t size, size_t alignment);

/* The most bytes that were taken at one time. */
size_t kp_pages_peak(void);

#endif
