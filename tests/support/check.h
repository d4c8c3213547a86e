/* Assertions for the C tests. A failed one says where, and ends the test. */
#ifndef KP_CHECK_H
#define KP_CHECK_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition)                                                                           \
  ((condition)                                                                                     \
       ? (void)0                                                                                   \
       : (fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition), abort()))

#define CHECK_TEXT(actual, expected) check_text(__FILE__, __LINE__, (actual), (expected))

static inline void check_text(const char *file, int line, const char *actual,
                              const char *expected) {
  if (!actual || strcmp(actual, expected) != 0) {
    fprintf(stderr, "%s:%d: got \"%s\", expected \"%s\"\n", file, line, actual ? actual : "(null)",
            expected);
    abort();
  }
}

/* SplitMix64, for seeded property tests. */
static inline uint64_t next_random(uint64_t *state) {
  uint64_t z = *state += 0x9e3779b97f4a7c15U;
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9U;
  z = (z ^ z >> 27) * 0x94d049bb133111ebU;
  return z ^ z >> 31;
}

#endif
