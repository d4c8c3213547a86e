#include "libkpmpi/record/histogram.h"

#include "formats/model/stat.h"

enum { FINE_BITS = 4, BINS_A_DOUBLING = 1 << FINE_BITS };

static unsigned bin_of(uint64_t value) {
  unsigned shift = (unsigned)(63 - FINE_BITS - __builtin_clzll(value | BINS_A_DOUBLING));
  unsigned bin = shift * BINS_A_DOUBLING + (unsigned)(value >> shift);
  return bin < KP_HISTOGRAM_BINS ? bin : KP_HISTOGRAM_BINS - 1;
}

static uint64_t start_of(unsigned bin) {
  if (bin < BINS_A_DOUBLING) {
    return bin;
  }
  return (uint64_t)(BINS_A_DOUBLING + bin % BINS_A_DOUBLING) << (bin / BINS_A_DOUBLING - 1);
}

void kp_histogram_add(kp_histogram *histogram, uint64_t value, uint64_t times) {
  if (value < KP_LOAD(histogram->least) || KP_LOAD(histogram->count) == 0) {
    KP_STORE(histogram->least, value);
  }
  if (value > KP_LOAD(histogram->most)) {
    KP_STORE(histogram->most, value);
  }
  KP_ADD(histogram->bins[bin_of(value)], times);
  atomic_store_explicit(&histogram->count, KP_LOAD(histogram->count) + times, memory_order_release);
}

uint64_t kp_histogram_quantile(const kp_histogram *histogram, unsigned percent, uint64_t smaller) {
  uint64_t count = atomic_load_explicit(&histogram->count, memory_order_acquire);
  uint64_t least = KP_LOAD(histogram->least);
  uint64_t most = KP_LOAD(histogram->most);
  uint64_t place = (uint64_t)((kp_u128)(count + smaller - 1) * percent / 100);
  if (count == 0 || place < smaller) {
    return 0;
  }
  place -= smaller;
  if (place == 0) {
    return least;
  }
  for (unsigned bin = bin_of(least); bin <= bin_of(most); bin++) {
    uint64_t in_bin = KP_LOAD(histogram->bins[bin]);
    if (place < in_bin) {
      /* A bin's values are taken to be spread evenly over the part of it that can hold any. */
      uint64_t start = bin == bin_of(least) ? least : start_of(bin);
      uint64_t end = bin == bin_of(most) ? most : start_of(bin + 1) - 1;
      return start + (uint64_t)((kp_u128)(end - start) * (2 * place + 1) / (2 * (kp_u128)in_bin));
    }
    place -= in_bin;
  }
  return most;
}
