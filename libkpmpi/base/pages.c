#include "libkpmpi/base/pages.h"

#include <errno.h>
#include <sys/mman.h>

#include "libkpmpi/base/lock.h"

enum { ARENA_SIZE = 64 << 10 };

static atomic_size_t in_use;
static atomic_size_t peak;

static void *map(size_t size, int flags) {
  int saved = errno;
  void *pages =
      mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
  errno = saved;
  return pages == MAP_FAILED ? NULL : pages;
}

void *kp_pages_reserve(size_t size) { return map(size, 0); }

/* Populated in one go, which costs a fraction of faulting in each page. */
void *kp_pages_take(size_t size) {
  void *pages = map(size, MAP_POPULATE);
  if (pages) {
    size_t total = atomic_fetch_add(&in_use, size) + size;
    size_t highest = KP_LOAD(peak);
    while (total > highest && !atomic_compare_exchange_weak(&peak, &highest, total)) {
    }
  }
  return pages;
}

void kp_pages_give(void *pages, size_t size) {
  if (pages) {
    int saved = errno;
    munmap(pages, size);
    atomic_fetch_sub(&in_use, size);
    errno = saved;
  }
}

void *kp_keep(size_t size, size_t alignment) {
  static kp_lock lock;
  static char *arena;
  static size_t used = ARENA_SIZE;
  if (size > ARENA_SIZE / 8) {
    return kp_pages_take(size);
  }
  kp_lock_take(&lock);
  size_t start = (used + alignment - 1) & ~(alignment - 1);
  if (start + size > ARENA_SIZE) {
    arena = kp_pages_take(ARENA_SIZE);
    start = 0;
  }
  used = arena ? start + size : ARENA_SIZE;
  char *memory = arena ? arena + start : NULL;
  kp_lock_drop(&lock);
  return memory;
}

size_t kp_pages_peak(void) { return KP_LOAD(peak); }
