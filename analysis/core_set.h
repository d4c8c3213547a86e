/* The cores that some ranks may use between them. */
#ifndef KP_CORE_SET_H
#define KP_CORE_SET_H

#include <stdint.h>
#include <stdlib.h>

enum { KP_MAX_CORES = 8192 };

/* All zeros is an empty set. */
typedef struct {
  uint64_t bits[KP_MAX_CORES / 64];
  uint32_t count;
} kp_core_set;

/* Adds the cores of a list such as "0-3,8". */
static inline void kp_core_set_add(kp_core_set *set, const char *list) {
  for (char *end = NULL; *list >= '0' && *list <= '9'; list = end + (*end == ',')) {
    unsigned long core = strtoul(list, &end, 10);
    unsigned long last = *end == '-' ? strtoul(end + 1, &end, 10) : core;
    for (; core <= last && core < KP_MAX_CORES; core++) {
      set->count += !(set->bits[core / 64] >> core % 64 & 1);
      set->bits[core / 64] |= (uint64_t)1 << core % 64;
    }
  }
}

#endif
