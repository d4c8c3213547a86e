/* An append-only array whose items never move, so that any thread, or a signal handler, can read
 * the published ones while another thread appends. Appending is under the owner's lock. All zeros
 * is empty. */
#ifndef KP_POOL_H
#define KP_POOL_H

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

#include "libkpmpi/base/pages.h"

enum { KP_POOL_SEGMENT = 256, KP_POOL_SEGMENTS = 8192 };

typedef struct {
  _Atomic uint32_t count;
  char *segments[KP_POOL_SEGMENTS];
} kp_pool;

static inline uint32_t kp_pool_count(kp_pool *pool) {
  return atomic_load_explicit(&pool->count, memory_order_acquire);
}

static inline void *kp_pool_at(const kp_pool *pool, uint32_t id, size_t item_size) {
  return pool->segments[id / KP_POOL_SEGMENT] + id % KP_POOL_SEGMENT * item_size;
}

/* The next item, zeros aligned to 64 bytes if its size allows; NULL if there is no room. */
static inline void *kp_pool_next(kp_pool *pool, size_t item_size) {
  uint32_t id = kp_pool_count(pool);
  if (id / KP_POOL_SEGMENT >= KP_POOL_SEGMENTS) {
    return NULL;
  }
  char **segment = &pool->segments[id / KP_POOL_SEGMENT];
  if (!*segment) {
    *segment = kp_keep(KP_POOL_SEGMENT * item_size, 64);
  }
  return *segment ? kp_pool_at(pool, id, item_size) : NULL;
}

/* Makes that item, once filled in, visible to readers. */
static inline void kp_pool_publish(kp_pool *pool) {
  atomic_store_explicit(&pool->count, kp_pool_count(pool) + 1, memory_order_release);
}

#endif
