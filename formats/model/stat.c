#include "formats/model/stat.h"

#include <math.h>

static bool is_zero(const kp_stat *stat) {
  return stat->sum == 0 && !(stat->unknown & KP_UNKNOWN_MEAN);
}

static kp_stat mean_only(kp_u128 sum, const kp_stat *a, const kp_stat *b, uint32_t ranks) {
  uint32_t unknown = (a->unknown | b->unknown) & KP_UNKNOWN_MEAN;
  /* A summary of an unknown number of ranks is held as one rank, but lacks its minimum. */
  if (ranks == 1 && !((a->unknown | b->unknown) & (KP_UNKNOWN_MEAN | KP_UNKNOWN_MIN))) {
    kp_stat exact = kp_stat_of(sum > UINT64_MAX ? UINT64_MAX : (uint64_t)sum, a->max_rank);
    exact.unknown = a->unknown & (KP_UNKNOWN_MIN_RANK | KP_UNKNOWN_MAX_RANK);
    return exact;
  }
  return (kp_stat){.sum = sum, .unknown = unknown | KP_UNKNOWN_SPREAD};
}

kp_stat kp_stat_add(kp_stat a, kp_stat b, uint32_t ranks) {
  if (is_zero(&b)) {
    return a;
  }
  return is_zero(&a) ? b : mean_only(kp_add_u128(a.sum, b.sum), &a, &b, ranks);
}

kp_stat kp_stat_subtract(kp_stat a, kp_stat b, uint32_t ranks) {
  return is_zero(&b) ? a : mean_only(a.sum > b.sum ? a.sum - b.sum : 0, &a, &b, ranks);
}

static bool never_below(const kp_stat *a, const kp_stat *b) {
  return is_zero(b) || (!a->unknown && !b->unknown && a->min >= b->max);
}

kp_stat kp_stat_larger(kp_stat a, kp_stat b, uint32_t ranks) {
  if (never_below(&a, &b)) {
    return a;
  }
  if (never_below(&b, &a)) {
    return b;
  }
  if (ranks == 1 && !((a.unknown | b.unknown) & KP_UNKNOWN_MIN)) {
    return mean_only(a.sum > b.sum ? a.sum : b.sum, &a, &b, ranks);
  }
  const uint32_t maximum = KP_UNKNOWN_MAX | KP_UNKNOWN_MAX_RANK;
  kp_stat_merge(&a, &b);
  return (kp_stat){
      .max = a.max, .max_rank = a.max_rank, .unknown = a.unknown | (KP_UNKNOWN_ALL & ~maximum)};
}

double kp_stat_mean(const kp_stat *stat, uint32_t ranks) {
  return stat->unknown & KP_UNKNOWN_MEAN || ranks == 0 ? NAN : (double)stat->sum / ranks;
}

double kp_stat_min(const kp_stat *stat) {
  return stat->unknown & KP_UNKNOWN_MIN ? NAN : (double)stat->min;
}

double kp_stat_max(const kp_stat *stat) {
  return stat->unknown & KP_UNKNOWN_MAX ? NAN : (double)stat->max;
}

double kp_deviation(kp_u128 sum, kp_u128 squares, kp_u128 count) {
  if (count == 0 || count > UINT64_MAX || squares == KP_U128_MAX) {
    return NAN;
  }
  /* With sum = q * count + r, the squared distances from q are whole numbers, so nothing cancels
   * in floating point and equal values give exactly 0. */
  kp_u128 q = sum / count;
  kp_u128 r = sum % count;
  kp_u128 removed = 0;
  if (__builtin_mul_overflow(q, kp_add_u128(sum, r), &removed) || removed >= squares) {
    return 0;
  }
  double fraction = (double)r / (double)count;
  double variance = (double)(squares - removed) / (double)count - fraction * fraction;
  return variance > 0 ? sqrt(variance) : 0;
}

double kp_stat_stddev(const kp_stat *stat, uint32_t ranks) {
  return stat->unknown & KP_UNKNOWN_STDDEV ? NAN : kp_deviation(stat->sum, stat->squares, ranks);
}

double kp_stat_imbalance_pct(const kp_stat *stat, uint32_t ranks) {
  if (stat->unknown & (KP_UNKNOWN_MEAN | KP_UNKNOWN_MAX)) {
    return NAN;
  }
  kp_u128 balanced = (kp_u128)stat->max * ranks;
  return stat->sum == 0 || balanced <= stat->sum
             ? 0
             : (double)(balanced - stat->sum) / (double)stat->sum * 100;
}
