/* Seeded random variables, for simulations. */
#ifndef KP_TEST_NOISE_H
#define KP_TEST_NOISE_H

#include <math.h>

#include "tests/support/check.h"

static inline double next_uniform(uint64_t *state, double low, double high) {
  return low + (high - low) * ((double)(next_random(state) >> 12) + 0.5) / 0x1p52;
}

static inline double next_lognormal(uint64_t *state, double deviation) {
  double radius = sqrt(-2 * log(next_uniform(state, 0, 1)));
  return exp(deviation * radius * cos(next_uniform(state, 0, 2 * M_PI)));
}

#endif
