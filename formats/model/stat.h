/* A figure summed up over ranks, in integers so that the order of merging changes nothing. */
#ifndef KP_STAT_H
#define KP_STAT_H

#include <stdbool.h>
#include <stdint.h>

#include "formats/base/u128.h"

/* Parts of a stat that cannot be had exactly. They are shown as null or "-", never estimated. */
enum {
  KP_UNKNOWN_MEAN = 1,
  KP_UNKNOWN_MIN = 2,
  KP_UNKNOWN_MAX = 4,
  KP_UNKNOWN_STDDEV = 8,
  KP_UNKNOWN_MIN_RANK = 16,
  KP_UNKNOWN_MAX_RANK = 32,
  KP_UNKNOWN_SPREAD = 62,
  KP_UNKNOWN_ALL = 63,
};

typedef struct {
  kp_u128 sum;
  kp_u128 squares;
  uint64_t min;
  uint64_t max;
  uint32_t min_rank;
  uint32_t max_rank;
  uint32_t unknown;
} kp_stat;

static inline uint64_t kp_add_u64(uint64_t a, uint64_t b) { return a + b < a ? UINT64_MAX : a + b; }

static inline kp_u128 kp_add_u128(kp_u128 a, kp_u128 b) { return a + b < a ? KP_U128_MAX : a + b; }

/* The stat of one rank's value. */
static inline kp_stat kp_stat_of(uint64_t value, uint32_t rank) {
  return (kp_stat){value, (kp_u128)value * value, value, value, rank, rank, 0};
}

/* Joins the stat of other ranks. The lowest rank wins a tie. */
static inline void kp_stat_merge(kp_stat *into, const kp_stat *from) {
  into->sum = kp_add_u128(into->sum, from->sum);
  into->squares = kp_add_u128(into->squares, from->squares);
  if (from->min < into->min || (from->min == into->min && from->min_rank < into->min_rank)) {
    into->min = from->min;
    into->min_rank = from->min_rank;
  }
  if (from->max > into->max || (from->max == into->max && from->max_rank < into->max_rank)) {
    into->max = from->max;
    into->max_rank = from->max_rank;
  }
  into->unknown |= from->unknown;
}

/* Rank-by-rank sum, difference (not below 0) and maximum of two figures over the same `ranks`
 * ranks. What the two stats do not determine is marked unknown in the result. */
kp_stat kp_stat_add(kp_stat a, kp_stat b, uint32_t ranks);
kp_stat kp_stat_subtract(kp_stat a, kp_stat b, uint32_t ranks);
kp_stat kp_stat_larger(kp_stat a, kp_stat b, uint32_t ranks);

/* Each is NAN where the stat does not hold it. */
double kp_stat_mean(const kp_stat *stat, uint32_t ranks);
double kp_stat_min(const kp_stat *stat);
double kp_stat_max(const kp_stat *stat);
double kp_stat_stddev(const kp_stat *stat, uint32_t ranks);
double kp_stat_imbalance_pct(const kp_stat *stat, uint32_t ranks);

/* Population deviation of `count` values from their sum and sum of squares; NAN on overflow. */
double kp_deviation(kp_u128 sum, kp_u128 squares, kp_u128 count);

#endif
